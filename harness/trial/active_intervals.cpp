#include "harness/trial/active_intervals.hpp"

#include <algorithm>

namespace clrig {

double combined_rate(const std::vector<std::vector<ActiveInterval>>& processes) {
  // Count only until the first process has stopped for good, because the load falls after that.
  std::int64_t horizon = INT64_MAX;
  for (const auto& own : processes) horizon = std::min(horizon, own.back().end);
  std::vector<ActiveInterval> intervals;
  for (const auto& own : processes) std::ranges::copy(own, std::back_inserter(intervals));
  std::ranges::sort(intervals, {}, &ActiveInterval::begin);

  double work = 0;
  double busy = 0;
  std::int64_t reached = INT64_MIN;
  for (const ActiveInterval& interval : intervals) {
    const std::int64_t end = std::min(interval.end, horizon);
    if (end <= interval.begin) continue;
    work += interval.figure * static_cast<double>(end - interval.begin);
    if (end > reached) busy += static_cast<double>(end - std::max(interval.begin, reached));
    reached = std::max(reached, end);
  }
  return work / busy;
}

}  // namespace clrig
