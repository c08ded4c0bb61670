#include "harness/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/history/course.hpp"
#include "harness/history/judging.hpp"
#include "harness/support/text.hpp"

namespace clrig::history {
namespace {

std::set<std::string> signatures_of(const Series& series) {
  std::set<std::string> signatures;
  for (const Point& point : series.points) {
    for (const auto& signature : point.outcomes.signatures) signatures.insert(signature.first);
  }
  return signatures;
}

// The whole history's rate of false alarms, shared among the kinds of test and then among the tracks.
Allowance allowance_for(const std::vector<Series>& all) {
  std::size_t tracks = 0;
  std::size_t upgraded = 0;
  for (const Series& series : all) {
    const std::size_t own = series.measure != nullptr ? 1 : signatures_of(series).size();
    tracks += own;
    if (!upgrades_in(series).empty()) upgraded += own;
  }
  const auto each = [](std::size_t count) {
    return false_alarm_rate * share(1, std::max<std::size_t>(count, 1));
  };
  return {.scan = 0.4 * each(tracks), .upgrades = 0.5 * each(upgraded), .trend = 0.1 * each(tracks)};
}

SeriesRow row_of(const Series& series, const Allowance& allowance) {
  const Point& last = series.points.back();
  SeriesRow row{.name = name_in(series, series.points),
                .runs = series.points.size(),
                .first = moment_of(series.points.front()),
                .last = moment_of(last),
                .ended = series.ended};
  if (series.measure == nullptr) {
    row.latest = share(last.outcomes.trials - last.outcomes.passes, last.outcomes.trials);
    row.too_short = row.runs < 2;
  } else {
    row.workload_version = series.measure->workload_version;
    row.latest = last.value;
    row.lower_bound = last.lower_bound;
    row.too_short = !can_show_step(row.runs, upgrades_in(series), allowance);
  }
  return row;
}

// What a reader might otherwise take for a clean bill.
void add_cautions(const Series& series, const RunSummary& newest, History& history) {
  const std::string title = name_in(series, series.points).title();
  const Point& last = series.points.back();
  if (std::ranges::none_of(series.points, [](const Point& point) { return point.outcomes.passes > 0; })) {
    history.notes.push_back(
        fmt::format("{} has never passed under {}: {}", title, last.circumstances->driver,
                    last.outcomes.signatures.empty() ? "" : last.outcomes.signatures.begin()->first));
  }
  if (series.ended && series.subject->scenario != outside_scenario) {
    history.notes.push_back(fmt::format("{} no longer runs under {}. It last did in {}.", title,
                                        last.circumstances->driver, last.run->path));
  }
  const auto is_silent = [&](const Sample& sample) {
    return sample.subject == series.subject && sample.circumstances->driver == last.circumstances->driver &&
           sample.outcomes.trials == 0;
  };
  if (last.run != &newest && std::ranges::any_of(newest.samples, is_silent)) {
    add_once(history.notes, fmt::format("{} could not run under {} in the newest run. It last did in {}.",
                                        title, last.circumstances->driver, last.run->path));
  }
}

History findings_in(const Series& series, const Allowance& allowance, double margin_percent) {
  History found{.margin_percent = margin_percent};
  if (series.measure != nullptr) judge_figures(series, allowance, found);
  for (const auto& signature : signatures_of(series)) judge_failure(series, signature, allowance, found);
  if (series.role == Role::shared) {
    // What looks undone here may only be another machine's turn. The machines' own series tell the rest.
    std::erase_if(found.change_points, std::not_fn(&ChangePoint::stands));
    std::erase_if(found.trends, std::not_fn(&Trend::stands));
    found.flaky.clear();
  }
  return found;
}

// Whether a machine's change is its part in one of a shared series.
bool is_part_of(const ChangePoint& own, const ChangePoint& shared) {
  const auto topic = [](const ChangePoint& change) {
    return std::tie(change.name.scenario, change.name.axes, change.name.model, change.name.metric,
                    change.signature, change.verdict, change.after.edge.driver.name);
  };
  return topic(own) == topic(shared) && (shared.stands || !own.stands) &&
         own.before.edge.started < shared.after.edge.started &&
         shared.after.edge.started <= own.after.edge.started;
}

void add_length_note(const Allowance& allowance, History& history) {
  const auto too_short = history.too_short();
  if (too_short == 0) return;
  std::size_t needed = 2;
  while (!can_show_step(needed, {}, allowance)) ++needed;
  history.notes.push_back(fmt::format(
      "Too short to show a step: {} of {} series. Here that takes at least {} runs, or fewer across a "
      "change of driver.",
      too_short, history.series.size(), needed));
}

}  // namespace

std::string SeriesName::title() const {
  std::string text = scenario == outside_scenario
                         ? "listing devices, warm-ups and health checks"
                         : fmt::format("{} on {}", case_title(scenario, axes), model);
  if (machine) text += fmt::format(" [{}]", *machine);
  return emulated ? text + " (emulated)" : text;
}

std::size_t History::standing() const {
  return static_cast<std::size_t>(std::ranges::count_if(change_points, &ChangePoint::stands) +
                                  std::ranges::count_if(trends, &Trend::stands));
}

std::size_t History::too_short() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(series, [](const SeriesRow& row) { return row.too_short && !row.ended; }));
}

History history_of(const Archive& archive, double margin_percent) {
  const auto runs = archive.runs();
  History history{.margin_percent = margin_percent, .runs = runs.size(), .notes = archive.notes()};
  const auto all = series_in(runs, history.notes);
  const Allowance allowance = allowance_for(all);
  const auto append = [](auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); };
  std::vector<ChangePoint> shared;
  for (const Series& series : all) {
    history.series.push_back(row_of(series, allowance));
    History found = findings_in(series, allowance, margin_percent);
    const auto is_told = [&](const ChangePoint& own) {
      return std::ranges::any_of(shared, [&](const ChangePoint& change) { return is_part_of(own, change); });
    };
    for (auto* changes : {&found.change_points, &found.unconfirmed}) {
      if (series.role == Role::shared) append(shared, *changes);
      if (series.role == Role::member) std::erase_if(*changes, is_told);
    }
    append(history.change_points, found.change_points);
    append(history.unconfirmed, found.unconfirmed);
    append(history.trends, found.trends);
    append(history.flaky, found.flaky);
    for (const auto& note : found.notes) add_once(history.notes, note);
    if (series.measure == nullptr && series.role != Role::shared) add_cautions(series, *runs.back(), history);
  }
  for (auto* changes : {&history.change_points, &history.unconfirmed}) {
    std::ranges::stable_sort(*changes, {}, [](const ChangePoint& change) {
      return std::tie(change.after.edge.started, change.after.edge.run);
    });
  }
  add_length_note(allowance, history);
  if (const auto shortfall = runs.empty() ? std::nullopt : runs.back()->shortfall)
    history.notes.push_back(
        fmt::format("The newest run, {}, is incomplete: {}.", runs.back()->path, *shortfall));
  return history;
}

}  // namespace clrig::history
