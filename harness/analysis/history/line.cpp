#include "harness/analysis/history/line.hpp"

#include <algorithm>

namespace clrig::history {

Line merged(const Line& one, const Line& other) {
  Line both;
  std::ranges::merge(one, other, std::back_inserter(both), {}, &LineEntry::place, &LineEntry::place);
  return both;
}

std::size_t count_during(const Line& span, const Line& line) {
  return static_cast<std::size_t>(std::ranges::upper_bound(line, span.back().place, {}, &LineEntry::place) -
                                  std::ranges::lower_bound(line, span.front().place, {}, &LineEntry::place));
}

void name_machines(Line& line) {
  std::map<std::string_view, std::size_t> runs;
  for (const LineEntry& entry : line) ++runs[entry.sample->environment->machine];
  for (LineEntry& entry : line) {
    const RunEnvironment& where = *entry.sample->environment;
    entry.machine = runs[where.machine] >= runs_to_know_machine ? where.machine : where.hardware;
  }
}

std::map<std::string_view, Line> by_machine(const Line& line) {
  std::map<std::string_view, Line> machines;
  for (const LineEntry& entry : line) machines[entry.machine].push_back(entry);
  return machines;
}

DriverRelease release_of(const RunEnvironment& environment) {
  return {environment.driver, environment.version};
}

}  // namespace clrig::history
