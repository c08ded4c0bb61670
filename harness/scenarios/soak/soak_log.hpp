// Collects a soak's readings of resource use, and decides whether they show a leak.
#pragma once

#include "harness/model/trial.hpp"

namespace clrig {

std::vector<Metric> growth_metrics();

class SoakLog {
 public:
  explicit SoakLog(double tolerated_bytes) : tolerated_bytes_(tolerated_bytes) {}

  // Adds the probe's answer for a batch of cycles, with "device" memory where that is known. The first
  // reading has no cycles.
  void add(Metrics reading);

  [[nodiscard]] std::int64_t cycles() const;
  [[nodiscard]] double throughput() const;
  // Whether something has grown so far that going on could harm the host or the device.
  [[nodiscard]] bool has_grown_dangerously() const;
  // Whether every reading has the device's memory.
  [[nodiscard]] bool has_device_memory() const;
  // Whether nothing grows any more, and the cycles are not getting slower.
  [[nodiscard]] bool is_settled() const;

  // Describes the leaks, as clauses for a sentence. Empty if there are none.
  [[nodiscard]] std::string leaks() const;
  // Records the metrics in a trial that has passed so far, and a violation if there is a leak or a slowdown.
  void record(TrialResult& result) const;
  [[nodiscard]] std::string to_csv() const;

 private:
  double tolerated_bytes_;
  // Their "cycles" and "seconds" are totals.
  std::vector<Metrics> readings_;
};

}  // namespace clrig
