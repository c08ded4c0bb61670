#include "harness/analysis/history/line.hpp"

#include <algorithm>

namespace clrig::history {

Line merged(const Line& one, const Line& other) {
  Line both;
  std::ranges::merge(one, other, std::back_inserter(both), {}, &Entry::place, &Entry::place);
  return both;
}

std::size_t count_during(const Line& span, const Line& line) {
  return static_cast<std::size_t>(std::ranges::upper_bound(line, span.back().place, {}, &Entry::place) -
                                  std::ranges::lower_bound(line, span.front().place, {}, &Entry::place));
}

void name_machines(Line& line) {
  std::map<std::string_view, std::size_t> runs;
  for (const Entry& entry : line) ++runs[entry.sample->circumstances->machine];
  for (Entry& entry : line) {
    const Circumstances& where = *entry.sample->circumstances;
    entry.machine = runs[where.machine] >= runs_to_know_machine ? where.machine : where.hardware;
  }
}

std::map<std::string_view, Line> by_machine(const Line& line) {
  std::map<std::string_view, Line> machines;
  for (const Entry& entry : line) machines[entry.machine].push_back(entry);
  return machines;
}

Release release_of(const Circumstances& circumstances) {
  return {circumstances.driver, circumstances.version};
}

}  // namespace clrig::history
