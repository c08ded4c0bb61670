// What `compare`, `history` and `fleet` agree on in judging many runs or devices.
#pragma once

#include <string_view>

namespace clrig {

// A cell that is shown to fail in more of its trials than this is not cleared, even if it always has or
// every node does.
inline constexpr double most_failure_rate = 0.05;

// The share of the chance of a false alarm that a metric with a tolerance gets, where any other gets 1. Its
// wide margin stops nearly all false alarms by itself, so the other metrics keep their power.
inline constexpr double weight_of_tolerant_metric = 0.1;

// These are the worst of many steps, or one wait. A busy host alone can multiply them.
constexpr bool is_erratic(std::string_view metric) {
  return metric.starts_with("latency_") || metric == "recovery_s" || metric == "startup_s";
}

}  // namespace clrig
