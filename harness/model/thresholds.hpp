// Thresholds that `compare`, `history` and `fleet` share.
#pragma once

#include <string_view>

namespace clrig {

// A cell whose failure rate is shown to exceed this is not cleared, even if every run or node has that rate.
inline constexpr double most_failure_rate = 0.05;

// The weight of a metric with a tolerance in the false-alarm budget, where any other has 1. Its wide margin
// already prevents nearly all false alarms, so the other metrics keep their statistical power.
inline constexpr double weight_of_tolerant_metric = 0.1;

// Metrics that measure the worst of many steps, or a single wait. A busy host alone can multiply them.
constexpr bool is_erratic(std::string_view metric) {
  return metric.starts_with("latency_") || metric == "recovery_s" || metric == "startup_s";
}

}  // namespace clrig
