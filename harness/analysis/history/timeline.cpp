#include "harness/analysis/history/timeline.hpp"

#include <algorithm>

namespace clrig::history {

CellTimeline merged(const CellTimeline& one, const CellTimeline& other) {
  CellTimeline both;
  std::ranges::merge(one, other, std::back_inserter(both), {}, &TimelineEntry::place, &TimelineEntry::place);
  return both;
}

std::size_t count_during(const CellTimeline& span, const CellTimeline& line) {
  return static_cast<std::size_t>(
      std::ranges::upper_bound(line, span.back().place, {}, &TimelineEntry::place) -
      std::ranges::lower_bound(line, span.front().place, {}, &TimelineEntry::place));
}

void name_machines(CellTimeline& line) {
  std::map<std::string_view, std::size_t> runs;
  for (const TimelineEntry& entry : line) ++runs[entry.sample->environment->machine];
  for (TimelineEntry& entry : line) {
    const RunEnvironment& where = *entry.sample->environment;
    entry.machine = runs[where.machine] >= runs_to_know_machine ? where.machine : where.hardware;
  }
}

std::map<std::string_view, CellTimeline> by_machine(const CellTimeline& line) {
  std::map<std::string_view, CellTimeline> machines;
  for (const TimelineEntry& entry : line) machines[entry.machine].push_back(entry);
  return machines;
}

DriverRelease release_of(const RunEnvironment& environment) {
  return {environment.driver, environment.version};
}

}  // namespace clrig::history
