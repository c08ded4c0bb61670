// How sure it is that a p99 holds, given that a queue makes slow requests come together.
#pragma once

#include <span>
#include <vector>

namespace clrig {

// How many requests tell as much about the slow tail as one independent request would: at least 1. It
// compares the parts of a window, given as histograms with the same buckets, in their shares of the slowest
// 5%.
double design_effect(const std::vector<std::vector<double>>& histograms);

// One trial's requests, against one limit on latency.
struct TailCount {
  double requests = 0;
  double over_limit = 0;
  double design_effect = 1;
  // The slowest request's latency, divided by the limit.
  double slowest = 0;
};

// The confidence that at most 1% of all such requests exceed the limit, and that more than 1% do.
double confidence_in_p99(std::span<const TailCount> trials);
double confidence_against_p99(std::span<const TailCount> trials);

}  // namespace clrig
