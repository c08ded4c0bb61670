#include "harness/analysis/history/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/analysis/history/driver_lineage.hpp"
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
  const bool listed_nothing = sample.subject->scenario == outside_scenario &&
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
    add_once(history.gaps, fmt::format("{} {} under {} in {}. It last did in {}.", name.title(),
                                       series.measure != nullptr ? "gave no " + name.metric : "could not run",
                                       last.environment->driver, run->path, last.run->path));
    return;
  }
}

void note_cells_that_never_ran(const std::vector<Series>& all, const RunSummary& newest, History& history) {
  std::vector<std::string> titles;
  for (const CellSample& sample : newest.samples) {
    const SeriesSubject& subject = *sample.subject;
    if (sample.outcomes.trials == 0 && subject.scenario != outside_scenario &&
        std::ranges::count(all, &subject, &Series::subject) == 0)
      add_once(titles, SeriesName{subject.scenario, subject.axes, subject.model}.title());
  }
  if (!titles.empty()) history.notes.push_back(fmt::format("No run could test {}.", some_of(titles, 3)));
}

}  // namespace

void check_coverage(const std::vector<Series>& all, const std::vector<const RunSummary*>& runs,
                    History& history) {
  if (runs.empty()) return;
  // A folder may hold several plans, each with a newest run.
  std::set<std::size_t> newest{runs.size() - 1};
  std::vector<std::string> new_cells;
  for (const Series& series : all) {
    if (series.subject->scenario == outside_scenario || series.has_tolerance()) continue;
    const SeriesPoint& last = series.points.back();
    const std::string title = name_in(series, series.points).title();
    if (series.ended) {
      if (series.measure == nullptr && series.role != Role::shared) {
        history.notes.push_back(fmt::format("{} no longer runs under {}. It last did in {}.", title,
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
  note_uncompared(all, history.notes, history.cannot_tell);
  note_cells_that_never_ran(all, *runs.back(), history);
}

}  // namespace clrig::history
