#include "harness/trial/active_intervals.hpp"

#include <algorithm>

namespace clrig {

double joint_figure(const std::vector<std::vector<ActiveInterval>>& processes) {
  // After the first process's last spell the load falls away.
  std::int64_t horizon = INT64_MAX;
  for (const auto& own : processes) horizon = std::min(horizon, own.back().end);
  std::vector<ActiveInterval> active_intervals;
  for (const auto& own : processes) std::ranges::copy(own, std::back_inserter(active_intervals));
  std::ranges::sort(active_intervals, {}, &ActiveInterval::begin);

  double work = 0;
  double busy = 0;
  std::int64_t reached = INT64_MIN;
  for (const ActiveInterval& active_interval : active_intervals) {
    const std::int64_t end = std::min(active_interval.end, horizon);
    if (end <= active_interval.begin) continue;
    work += active_interval.figure * static_cast<double>(end - active_interval.begin);
    if (end > reached) busy += static_cast<double>(end - std::max(active_interval.begin, reached));
    reached = std::max(reached, end);
  }
  return work / busy;
}

}  // namespace clrig
