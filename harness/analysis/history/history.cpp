#include "harness/analysis/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/analysis/history/judging.hpp"
#include "harness/model/thresholds.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

std::set<std::string> signatures_of(const Series& series) {
  std::set<std::string> signatures;
  for (const SeriesPoint& point : series.points) {
    for (const auto& signature : point.outcomes.signatures) signatures.insert(signature.first);
  }
  return signatures;
}

double weight_of(const Series& series) {
  return series.has_tolerance() ? weight_of_tolerant_metric : 1;
}

// Divides the history's false-alarm rate among the kinds of test, and then among the time series. The result
// is for a series of weight 1.
AlphaBudget alpha_budget_for(const std::vector<Series>& all) {
  double all_time_series = 0;
  double upgraded = 0;
  for (const Series& series : all) {
    const double own = series.measure != nullptr ? weight_of(series) : real(signatures_of(series).size());
    all_time_series += own;
    if (!upgrades_in(series).empty()) upgraded += own;
  }
  const auto each = [](double count) { return false_alarm_rate / std::max(count, 1.0); };
  // A false suspicion costs less than a false alarm, so unconfirmed changes have a separate rate.
  return {.scan = 0.4 * each(all_time_series),
          .upgrades = 0.5 * each(upgraded),
          .trend = 0.1 * each(all_time_series),
          .unconfirmed = 2 * each(all_time_series)};
}

AlphaBudget share_for(const Series& series, const AlphaBudget& whole) {
  const double weight = weight_of(series);
  return {weight * whole.scan, weight * whole.upgrades, weight * whole.trend, whole.unconfirmed};
}

SeriesRow row_of(const Series& series, const AlphaBudget& alpha_budget) {
  const SeriesPoint& last = series.points.back();
  SeriesRow row{.name = name_in(series, series.points),
                .runs = series.points.size(),
                .first = position_of(series.points.front()),
                .last = position_of(last),
                .ended = series.ended,
                .has_tolerance = series.has_tolerance()};
  if (series.measure == nullptr) {
    row.latest = share(last.outcomes.trials - last.outcomes.passes, last.outcomes.trials);
    row.too_short = row.runs < 2;
  } else {
    row.workload_version = series.measure->workload_version;
    row.latest = last.value;
    row.lower_bound = last.lower_bound;
    row.too_short = !can_show_step(row.runs, upgrades_in(series), alpha_budget);
  }
  return row;
}

History findings_in(const Series& series, const AlphaBudget& alpha_budget, double margin_percent) {
  History found{.margin_percent = margin_percent};
  if (series.measure != nullptr) judge_figures(series, alpha_budget, found);
  for (const auto& signature : signatures_of(series)) judge_failure(series, signature, alpha_budget, found);
  if (series.role == Role::shared) {
    // What looks like a recovery here may be just a run on another machine. The machines' own
    // series report those.
    std::erase_if(found.change_points, std::not_fn(&ChangePoint::stands));
    std::erase_if(found.trends, std::not_fn(&Trend::stands));
    found.flaky.clear();
  }
  return found;
}

// Whether a change on one machine is the same event as a change in the shared series.
bool is_part_of(const ChangePoint& own, const ChangePoint& shared) {
  const auto topic = [](const ChangePoint& change) {
    return std::tie(change.name.scenario, change.name.axes, change.name.model, change.name.metric,
                    change.signature, change.verdict, change.after.edge.driver.name);
  };
  return topic(own) == topic(shared) && (shared.stands || !own.stands) &&
         own.before.edge.started < shared.after.edge.started &&
         shared.after.edge.started <= own.after.edge.started;
}

void add_length_note(const AlphaBudget& alpha_budget, History& history) {
  const auto too_short = history.too_short();
  if (too_short == 0) return;
  std::size_t needed = 2;
  while (!can_show_step(needed, {}, alpha_budget)) ++needed;
  history.notes.push_back(
      fmt::format("Too short to detect a small change: {} series. That needs at least {} runs here, or fewer "
                  "if the driver changes among them.",
                  too_short, needed));
}

}  // namespace

std::string SeriesName::title() const {
  std::string text = scenario == outside_scenario
                         ? "listing devices, warm-ups and health checks"
                         : fmt::format("{} on {}", case_title(scenario, axes), model);
  if (machine) text += fmt::format(" [{}]", *machine);
  return emulated ? text + " (emulated)" : text;
}

HistoryVerdict History::verdict() const {
  if (open_regressions() > 0 || !wrong_results.empty()) return HistoryVerdict::worse;
  if (!skipped.empty() || !gaps.empty() || series.empty()) return HistoryVerdict::incomplete;
  if (!cannot_tell.empty() || contains(unconfirmed, Verdict::worse, &ChangePoint::verdict))
    return HistoryVerdict::cannot_tell;
  return HistoryVerdict::cleared;
}

std::size_t History::open_regressions() const {
  return static_cast<std::size_t>(std::ranges::count_if(change_points, &ChangePoint::stands) +
                                  std::ranges::count_if(trends, &Trend::stands));
}

std::size_t History::too_short() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      series, [](const SeriesRow& row) { return row.too_short && !row.ended && !row.has_tolerance; }));
}

History history_of(const RunArchive& archive, double margin_percent) {
  const auto runs = archive.runs();
  History history{.margin_percent = margin_percent, .runs = runs.size(), .notes = archive.notes()};
  const auto all = series_in(runs, history.notes);
  const AlphaBudget alpha_budget = alpha_budget_for(all);
  std::vector<ChangePoint> shared;
  for (const Series& series : all) {
    const AlphaBudget own_budget = share_for(series, alpha_budget);
    history.series.push_back(row_of(series, own_budget));
    History found = findings_in(series, own_budget, margin_percent);
    const auto is_reported = [&](const ChangePoint& own) {
      return std::ranges::any_of(shared, [&](const ChangePoint& change) { return is_part_of(own, change); });
    };
    for (auto* changes : {&found.change_points, &found.unconfirmed}) {
      if (series.role == Role::shared) append_all(shared, *changes);
      if (series.role == Role::member) std::erase_if(*changes, is_reported);
    }
    append_all(history.change_points, found.change_points);
    append_all(history.unconfirmed, found.unconfirmed);
    append_all(history.trends, found.trends);
    append_all(history.flaky, found.flaky);
    append_all(history.wrong_results, found.wrong_results);
    for (const auto& doubt : found.cannot_tell) add_once(history.cannot_tell, doubt);
    for (const auto& note : found.notes) add_once(history.notes, note);
  }
  for (auto* changes : {&history.change_points, &history.unconfirmed}) {
    std::ranges::stable_sort(*changes, {}, [](const ChangePoint& change) {
      return std::tie(change.after.edge.started, change.after.edge.run);
    });
  }
  check_coverage(all, runs, history);
  add_length_note(alpha_budget, history);
  return history;
}

}  // namespace clrig::history
