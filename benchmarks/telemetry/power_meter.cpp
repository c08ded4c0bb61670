#include "benchmarks/telemetry/power_meter.hpp"

#include <utility>

namespace clrig {

void PowerMeter::poll(const std::function<Time()>& now) {
  const Time before = now();
  const auto value = sensor_.read();
  const Time after = now();
  if (!value) {
    has_failed_ = true;
    return;
  }
  const Time earlier = std::exchange(polled_, before);
  const auto previous = std::exchange(value_, value);
  if (!sensor_.is_counter) {
    if (previous) joules_ += (*previous + *value) / 2 * Seconds(before - earlier).count();
    last_ = {before, before, joules_};
  } else if (previous && *previous != *value) {
    const bool has_wrapped = *value < *previous;
    has_failed_ = has_failed_ || (has_wrapped && !sensor_.wraps_at);
    joules_ += *value - *previous + (has_wrapped ? sensor_.wraps_at.value_or(0) : 0);
    last_ = {earlier, after, joules_};
  } else {
    return;
  }
  if (!first_) first_ = last_;
}

std::optional<double> PowerMeter::watts() const {
  constexpr Seconds shortest_span{0.25};
  constexpr double largest_error = 0.05;
  if (has_failed_ || !first_ || last_.joules <= first_->joules) return std::nullopt;
  const Seconds longest = last_.latest - first_->earliest;
  const Seconds shortest = last_.earliest - first_->latest;
  const Seconds span = (longest + shortest) / 2;
  if (span < shortest_span || longest - span > largest_error * span) return std::nullopt;
  return (last_.joules - first_->joules) / span.count();
}

}  // namespace clrig
