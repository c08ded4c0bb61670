#include "harness/analysis/history/judging.hpp"

#include <algorithm>

#include "harness/model/environment_facts.hpp"
#include "harness/util/containers.hpp"

namespace clrig::history {
namespace {

// Lists only facts that had been steady, so that a host name that is new for each run is not blamed. The
// user's program is listed even if it is rebuilt for each run, since it may well be the cause.
std::vector<ChangedFact> facts_changed(Points before, const SeriesPoint& after) {
  constexpr std::size_t steady_runs = 5;
  std::map<std::string, std::string> facts = before.back().environment->facts;
  for (const auto& fact : after.environment->facts) facts.try_emplace(fact.first);
  std::vector<ChangedFact> changed;
  for (const auto& [name, was] : facts) {
    const auto value = [&name = name](const SeriesPoint& point) { return point.environment->fact(name); };
    const std::string is(value(after));
    if (is == was || ((was.empty() || is.empty()) && !absence_means_none(name))) continue;
    const Points recent =
        before.last(name == fact_name::workload_library ? 1 : std::min(before.size(), steady_runs));
    if (std::ranges::count(recent, std::string_view(was), value) == std::ssize(recent))
      changed.push_back({name, was.empty() ? "none" : was, is.empty() ? "none" : is});
  }
  return changed;
}

}  // namespace

Points part_of(const Series& series, std::size_t first, std::size_t end) {
  return Points(series.points).subspan(first, end - first);
}

SeriesName name_in(const Series& series, Points points) {
  return {series.cell->scenario,
          series.cell->axes,
          series.cell->model,
          series.machine,
          series.measure != nullptr ? series.measure->metric : failure_rate_metric,
          std::ranges::any_of(points, &SeriesPoint::emulated)};
}

RunPosition position_of(const SeriesPoint& point) {
  return {point.run->path, point.run->started, {point.environment->driver, point.environment->version}};
}

Places upgrades_in(const Series& series) {
  Places places;
  for (std::size_t i = 1; i < series.points.size(); ++i) {
    const auto differs = [&](std::size_t other) {
      return !series.points[i].environment->same_driver(*series.points[other].environment);
    };
    if (differs(i - 1) && differs(series.points[i].previous)) places.push_back(i);
  }
  return places;
}

ChangePoint change_in(const Series& series, RunWindow window) {
  const Points before = part_of(series, window.first, window.cut);
  const Points after = part_of(series, window.cut, window.end);
  const SeriesPoint& previous = series.points[after.front().previous];
  const RunEnvironment& was = *previous.environment;
  const RunEnvironment& is = *after.front().environment;
  // A driver that fails to list its devices reports no version.
  const bool versions_known = !was.version.empty() && !is.version.empty();
  return {.name = name_in(series, part_of(series, window.first, window.end)),
          .before = {position_of(&previous == &after.front() ? before.back() : previous), before.size()},
          .after = {position_of(after.front()), after.size()},
          .driver_changed = was.driver != is.driver || (versions_known && was.version != is.version),
          .also_changed = facts_changed(before, after.front())};
}

bool machines_agree(const Series& series, const TimeSeries& time_series, RunWindow window) {
  if (series.role != Role::shared) return true;
  // Under a half, so that one of two machines is not enough.
  constexpr double most_disagreeing = 0.4;
  const auto centre = [&](const SeriesValues& values) {
    return time_series.trials.empty() ? median(values) : mean_of(values);
  };
  std::map<std::string_view, SeriesValues> before;
  std::map<std::string_view, SeriesValues> after;
  for (std::size_t i = window.first; i < window.end; ++i) {
    const SeriesPoint& point = series.points[i];
    (i < window.cut ? before : after)[point.machine].push_back(time_series.values[i]);
    if (point.previous < window.first && series.points[point.previous].machine == point.machine)
      before.try_emplace(point.machine, 1, time_series.values[point.previous]);
  }
  const double shift = centre(slice(time_series.values, window.cut, window.end)) -
                       centre(slice(time_series.values, window.first, window.cut));
  std::size_t disagreeing = 0;
  for (const auto& [machine, values] : after) {
    if (before.contains(machine) && (centre(values) - centre(before[machine])) * shift < shift * shift / 3)
      disagreeing += values.size();
  }
  return share(disagreeing, window.end - window.cut) < most_disagreeing;
}

RegressionStatus regression_status_of(const Series& series, std::size_t cut,
                                      std::optional<std::size_t> back) {
  if (back) {
    // A recovery on a replacement machine does not undo the regression.
    const Points since = part_of(series, *back, series.points.size());
    if (series.role == Role::shared || contains(since, series.points[cut].machine, &SeriesPoint::machine))
      return {};
    if (since.size() >= runs_to_end) return {.ended = true};
  }
  return {.stands = !series.ended, .ended = series.ended};
}

}  // namespace clrig::history
