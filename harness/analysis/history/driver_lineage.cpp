// Follows each driver through a history, across changes of its name.
#include <fmt/format.h>

#include "harness/analysis/history/timeline.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

// Allows for an upgrade and two rollbacks. Names that alternate more often are separate drivers.
constexpr std::size_t most_renamings = 5;
// For this many runs, an old driver may be kept beside the one that replaces it.
constexpr std::size_t longest_overlap = 10;

// Whether `next`, which has one driver name, is the driver of `line` under a new name.
bool renames(const CellTimeline& line, const CellTimeline& next) {
  const RunEnvironment& is = *next.front().sample->environment;
  const CellTimeline both = merged(line, next);
  const auto is_next = [&](const TimelineEntry& entry) {
    return entry.sample->environment->driver == is.driver;
  };
  std::size_t renamings = 0;
  for (std::size_t i = 1; i < both.size(); ++i) {
    if (is_next(both[i - 1]) == is_next(both[i])) continue;
    if (both[i - 1].place == both[i].place) return false;
    ++renamings;
  }
  return renamings <= most_renamings;
}

// Whether `next` overlapped `line` briefly, and has since run alone for at least as long.
bool takes_over(const CellTimeline& line, const CellTimeline& next) {
  const std::size_t began = next.front().place;
  const std::size_t stopped = line.back().place + 1;
  if (began <= line.front().place || began >= stopped) return false;
  return stopped - began <= longest_overlap && next.back().place + 1 >= stopped + (stopped - began);
}

bool continues(const CellTimeline& line, const CellTimeline& next) {
  return line.back().sample->environment->same_platform(*next.front().sample->environment) &&
         (renames(line, next) || takes_over(line, next));
}

}  // namespace

std::vector<CellTimeline> timelines_by_driver(const CellTimeline& entries, std::vector<std::string>& notes) {
  std::vector<std::string> names;
  std::map<std::string, CellTimeline> by_name;
  for (const TimelineEntry& entry : entries) {
    add_once(names, entry.sample->environment->driver);
    by_name[entry.sample->environment->driver].push_back(entry);
  }
  std::vector<CellTimeline> lines;
  for (const auto& name : names) {
    const CellTimeline& next = by_name[name];
    CellTimeline* latest = nullptr;
    for (CellTimeline& line : lines) {
      if (continues(line, next) && (latest == nullptr || line.back().place >= latest->back().place))
        latest = &line;
    }
    if (latest == nullptr) {
      lines.push_back(next);
      continue;
    }
    const bool overlaps = !renames(*latest, next);
    if (next.front().sample->cell->scenario != outside_scenario) {
      add_once(
          notes,
          fmt::format(
              "{} is treated as a new name for the driver {}, since {}.", name,
              latest->front().sample->environment->driver,
              overlaps ? "later runs have only the new name. In runs that have both, only the new name counts"
                       : "no run has both"));
    }
    if (overlaps)
      std::erase_if(*latest, [&](const TimelineEntry& entry) { return entry.place >= next.front().place; });
    *latest = merged(*latest, next);
  }
  return lines;
}

}  // namespace clrig::history
