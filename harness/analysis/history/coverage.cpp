#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/analysis/history/judging.hpp"
#include "harness/model/thresholds.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

using RunList = std::span<const RunSummary* const>;

// Whether a sample from after the series' last point shows that it was tried again and gave nothing.
bool is_failed_attempt(const Series& series, const CellSample& sample) {
  if (series.measure != nullptr) return sample.outcomes.passes > 0 && belongs_in(series, sample);
  const RunEnvironment& last = *series.points.back().environment;
  const bool listed_nothing = sample.cell->scenario == outside_scenario &&
                              sample.environment->driver == last.driver &&
                              sample.environment->machine == last.host;
  return sample.outcomes.trials == 0 && (listed_nothing || belongs_in(series, sample));
}

void check_later_runs(const Series& series, RunList runs, History& history) {
  // A missing latency or start-up time is no gap, since a cell that still gives its rate has been tested.
  if (series.measure != nullptr && is_erratic(series.measure->metric)) return;
  const SeriesPoint& last = series.points.back();
  for (const RunSummary* run : runs.subspan(last.place + 1)) {
    const auto failed = [&](const CellSample& sample) { return is_failed_attempt(series, sample); };
    if (std::ranges::none_of(run->samples, failed)) continue;
    const SeriesName name = name_in(series, series.points);
    add_once(history.gaps, fmt::format("{} {} under {} in {}. It last worked in {}.", name.title(),
                                       series.measure != nullptr ? "gave no " + name.metric : "could not run",
                                       last.environment->driver, run->path, last.run->path));
    return;
  }
}

void note_cells_that_never_ran(const std::vector<Series>& all, const RunSummary& newest, History& history) {
  std::vector<std::string> titles;
  for (const CellSample& sample : newest.samples) {
    const SeriesCell& cell = *sample.cell;
    if (sample.outcomes.trials == 0 && cell.scenario != outside_scenario &&
        !contains(all, &cell, &Series::cell))
      add_once(titles, SeriesName{cell.scenario, cell.axes, cell.model}.title());
  }
  if (!titles.empty()) history.notes.push_back(fmt::format("No run could test {}.", some_of(titles, 3)));
}

// The runs and cells in which one version of a driver has figures.
struct VersionPeriod {
  const RunEnvironment* environment = nullptr;
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
  std::set<const SeriesCell*> cells;
  // The cells in which it follows another version in the same series.
  std::set<const SeriesCell*> compared;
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
      period.cells.insert(series.cell);
      if (release_of(*series.points[point.previous].environment) != release)
        period.compared.insert(series.cell);
    }
  }
  auto periods = map_values(std::move(by_release));
  std::ranges::stable_sort(periods, {}, &VersionPeriod::first);
  return periods;
}

// Reports driver versions that start a series of their own, since they could be slower by any amount without
// showing a step. One that has replaced its predecessor goes in `cannot_tell`, and any other in `notes`.
void note_uncompared(const std::vector<Series>& all, History& history) {
  const auto periods = version_periods_in(all);
  std::size_t newest = 0;
  for (const VersionPeriod& period : periods) newest = std::max(newest, period.last);
  for (auto newer = periods.begin(); newer != periods.end(); ++newer) {
    const auto older =
        std::find_if(std::reverse_iterator(newer), periods.rend(), [&](const VersionPeriod& other) {
          return other.environment->same_platform(*newer->environment) ||
                 (other.first < newer->first && other.last <= newer->first);
        });
    if (older == periods.rend()) continue;
    const auto shared = std::ranges::count_if(newer->cells, [&](const SeriesCell* cell) {
      return older->cells.contains(cell) && !newer->compared.contains(cell);
    });
    const auto missed = newer->compared.empty() ? std::ssize(newer->cells) : shared;
    if (missed == 0) continue;
    const bool replaced = older->last < newer->first || older->last + runs_to_end <= newer->last;
    const bool is_doubt = shared > 0 && replaced && newer->last + runs_to_end > newest;
    (is_doubt ? history.cannot_tell : history.notes)
        .push_back(fmt::format("{} {} was not compared with {} {} in {} of {}, since no series contains "
                               "both. Compare them with `clrig compare`{}.",
                               newer->environment->driver, newer->environment->version,
                               older->environment->driver, older->environment->version,
                               counted(static_cast<std::size_t>(missed), "cell"), newer->cells.size(),
                               is_doubt ? ", and then move the older runs out of the folder" : ""));
  }
}

}  // namespace

void check_coverage(const std::vector<Series>& all, const std::vector<const RunSummary*>& runs,
                    History& history) {
  if (runs.empty()) return;
  // A folder may hold several plans, each with a newest run.
  std::set<std::size_t> newest{runs.size() - 1};
  std::vector<std::string> new_cells;
  for (const Series& series : all) {
    if (series.cell->scenario == outside_scenario || series.has_tolerance()) continue;
    const SeriesPoint& last = series.points.back();
    const std::string title = name_in(series, series.points).title();
    if (series.ended) {
      if (series.measure == nullptr && series.role != Role::shared) {
        history.notes.push_back(fmt::format("{} no longer runs under {}. It last ran in {}.", title,
                                            last.environment->driver, last.run->path));
      }
      continue;
    }
    if (series.role != Role::member && series.points.size() == 1 && last.run == runs.back())
      add_once(new_cells, title);
    if (series.role == Role::shared) continue;
    if (series.measure == nullptr) newest.insert(last.place);
    check_later_runs(series, runs, history);
  }
  for (const std::size_t place : newest) {
    if (const auto& shortfall = runs[place]->shortfall)
      history.gaps.push_back(fmt::format("{} is incomplete: {}.", runs[place]->path, *shortfall));
  }
  if (!new_cells.empty()) {
    history.cannot_tell.push_back(
        fmt::format("Only the newest run has {}, so there is nothing to compare it with. Add another run.",
                    some_of(new_cells, 3)));
  }
  note_uncompared(all, history);
  note_cells_that_never_ran(all, *runs.back(), history);
}

}  // namespace clrig::history
