#include "harness/analysis/history/driver_lineage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/model/map_values.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

// Allows for an upgrade and two rollbacks. Names that alternate more often are separate drivers.
constexpr std::size_t most_renamings = 5;
// For this many runs, an old driver may be kept beside the one that replaces it.
constexpr std::size_t longest_overlap = 10;

// A driver that fails to list its devices has no platform.
bool same_platform(const RunEnvironment& one, const RunEnvironment& other) {
  return one.platform.empty() || other.platform.empty() || one.platform == other.platform;
}

// Whether `next`, which has one driver name, is the driver of `line` under a new name.
bool renames(const Timeline& line, const Timeline& next) {
  const RunEnvironment& is = *next.front().sample->environment;
  const Timeline both = merged(line, next);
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
bool takes_over(const Timeline& line, const Timeline& next) {
  const std::size_t began = next.front().place;
  const std::size_t stopped = line.back().place + 1;
  if (began <= line.front().place || began >= stopped) return false;
  return stopped - began <= longest_overlap && next.back().place + 1 >= stopped + (stopped - began);
}

bool continues(const Timeline& line, const Timeline& next) {
  return same_platform(*line.back().sample->environment, *next.front().sample->environment) &&
         (renames(line, next) || takes_over(line, next));
}

// The runs and cells in which one version of a driver has figures.
struct VersionPeriod {
  const RunEnvironment* environment = nullptr;
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
  std::set<const SeriesSubject*> cells;
  // The cells in which it follows another version in the same series.
  std::set<const SeriesSubject*> compared;
};

std::vector<VersionPeriod> version_periods_in(const std::vector<Series>& all) {
  std::map<DriverRelease, VersionPeriod> by_release;
  for (const Series& series : all) {
    if (series.measure == nullptr) continue;
    for (const SeriesPoint& point : series.points) {
      const DriverRelease release = release_of(*point.environment);
      VersionPeriod& period = by_release[release];
      period.environment = point.environment;
      period.first = std::min(period.first, point.place);
      period.last = std::max(period.last, point.place);
      period.cells.insert(series.subject);
      if (release_of(*series.points[point.previous].environment) != release)
        period.compared.insert(series.subject);
    }
  }
  auto periods = map_values(std::move(by_release));
  std::ranges::stable_sort(periods, {}, &VersionPeriod::first);
  return periods;
}

}  // namespace

std::vector<Timeline> timelines_by_driver(const Timeline& entries, std::vector<std::string>& notes) {
  std::vector<std::string> names;
  std::map<std::string, Timeline> by_name;
  for (const TimelineEntry& entry : entries) {
    add_once(names, entry.sample->environment->driver);
    by_name[entry.sample->environment->driver].push_back(entry);
  }
  std::vector<Timeline> lines;
  for (const auto& name : names) {
    const Timeline& next = by_name[name];
    Timeline* latest = nullptr;
    for (Timeline& line : lines) {
      if (continues(line, next) && (latest == nullptr || line.back().place >= latest->back().place))
        latest = &line;
    }
    if (latest == nullptr) {
      lines.push_back(next);
      continue;
    }
    const bool overlaps = !renames(*latest, next);
    if (next.front().sample->subject->scenario != outside_scenario) {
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

void note_uncompared(const std::vector<Series>& all, std::vector<std::string>& notes,
                     std::vector<std::string>& doubts) {
  const auto periods = version_periods_in(all);
  std::size_t newest = 0;
  for (const VersionPeriod& period : periods) newest = std::max(newest, period.last);
  for (auto newer = periods.begin(); newer != periods.end(); ++newer) {
    const auto older =
        std::find_if(std::reverse_iterator(newer), periods.rend(), [&](const VersionPeriod& other) {
          return same_platform(*other.environment, *newer->environment) ||
                 (other.first < newer->first && other.last <= newer->first);
        });
    if (older == periods.rend()) continue;
    const auto shared = std::ranges::count_if(newer->cells, [&](const SeriesSubject* cell) {
      return older->cells.contains(cell) && !newer->compared.contains(cell);
    });
    const auto missed = newer->compared.empty() ? std::ssize(newer->cells) : shared;
    if (missed == 0) continue;
    const bool replaced = older->last < newer->first || older->last + runs_to_end <= newer->last;
    const bool is_doubt = shared > 0 && replaced && newer->last + runs_to_end > newest;
    (is_doubt ? doubts : notes)
        .push_back(fmt::format("{} {} was not compared with {} {} in {} of {}, since no series contains "
                               "both. Compare them with `clrig compare`{}.",
                               newer->environment->driver, newer->environment->version,
                               older->environment->driver, older->environment->version,
                               counted(static_cast<std::size_t>(missed), "cell"), newer->cells.size(),
                               is_doubt ? ", and then move the older runs out of the folder" : ""));
  }
}

}  // namespace clrig::history
