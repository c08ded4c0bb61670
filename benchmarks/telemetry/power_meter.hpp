// Measures mean power over a window, from a sensor that is updated only now and then.
#pragma once

#include <functional>
#include <optional>

#include "harness/util/clock.hpp"

namespace clrig {

struct PowerSensor {
  // Joules since some time in the past if it is a counter, and otherwise watts.
  std::function<std::optional<double>()> read;
  bool is_counter = true;
  // The value at which a counter starts again from zero.
  std::optional<double> wraps_at;
};

// NVML's counter moves about ten times a second, so its values at the window's edges would be up to a tenth
// of a second old. This takes the first and the last update inside the window, and the time between those
// two.
class PowerMeter {
 public:
  explicit PowerMeter(PowerSensor sensor) : sensor_(std::move(sensor)) {}

  // `now` is called before and after the reading.
  void poll(const std::function<Time()>& now = Clock::now);
  // Until then it must be polled often, as it must near the window's end.
  [[nodiscard]] bool has_first_update() const { return first_.has_value() || !sensor_.is_counter; }
  // Absent if the sensor failed or stood still, or the updates' times are not known well enough.
  [[nodiscard]] std::optional<double> watts() const;

 private:
  // An update happened between these two times.
  struct Update {
    Time earliest;
    Time latest;
    double joules = 0;
  };

  PowerSensor sensor_;
  bool has_failed_ = false;
  std::optional<double> value_;
  Time polled_;
  double joules_ = 0;
  std::optional<Update> first_;
  Update last_;
};

}  // namespace clrig
