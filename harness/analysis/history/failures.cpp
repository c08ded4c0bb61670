#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/history/judging.hpp"
#include "harness/model/thresholds.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

Count count_of(const std::string& signature, Points points) {
  Count count{};
  for (const SeriesPoint& point : points) {
    const auto found = point.outcomes.signatures.find(signature);
    if (found != point.outcomes.signatures.end()) count.hits += found->second;
    count.of += point.outcomes.trials;
  }
  return count;
}

// Consecutive runs, from `first` up to but not including `end`.
struct FailingPeriod {
  std::size_t first;
  std::size_t end;
};

std::vector<FailingPeriod> periods_of(std::size_t runs, auto holds) {
  std::vector<FailingPeriod> periods;
  for (std::size_t first = 0, end = 0; first < runs; first = end + 1) {
    for (end = first; end < runs && holds(end);) ++end;
    if (end > first) periods.push_back({first, end});
  }
  return periods;
}

Places edges_of(const std::vector<FailingPeriod>& periods, std::size_t runs) {
  Places edges;
  for (const auto& [first, end] : periods) {
    if (first > 0) edges.push_back(first);
    if (end < runs) edges.push_back(end);
  }
  return edges;
}

bool none_passed(const SeriesPoint& point) {
  return point.outcomes.passes == 0;
}

// Whether a period in which nothing passed is long enough to be an outage.
bool lasts(FailingPeriod period, const TimeSeries& time_series) {
  constexpr std::size_t runs_for_outage = 3;
  const auto is_given = [&](std::size_t place) {
    return place == 0 || place == time_series.values.size() ||
           std::ranges::binary_search(time_series.upgrades, place);
  };
  return period.end - period.first >= runs_for_outage || (is_given(period.first) && is_given(period.end));
}

// The places at which a failure begins and stops, if these are all too clear to need a test; otherwise none.
// Each failing period must be an outage, or be the only one and still continue.
Places clean_cuts(const Series& series, const TimeSeries& time_series) {
  const std::size_t runs = time_series.values.size();
  const auto periods = periods_of(runs, [&](std::size_t run) { return time_series.values[run] > 0; });
  const auto is_clean = [&](FailingPeriod period) {
    const bool total = std::ranges::all_of(part_of(series, period.first, period.end), none_passed);
    return (total && lasts(period, time_series)) || (period.end == runs && (total || periods.size() == 1));
  };
  return std::ranges::all_of(periods, is_clean) ? edges_of(periods, runs) : Places();
}

// The edges of the outages of a failure that also occurs at other times, but too seldom to explain them.
Places outage_cuts(const Series& series, const TimeSeries& time_series, const OtherMachines& other_machines) {
  const std::size_t runs = time_series.values.size();
  const auto is_total = [&](std::size_t run) {
    return time_series.values[run] > 0 && none_passed(series.points[run]);
  };
  auto periods = periods_of(runs, is_total);
  double other_runs = 0;
  double shares = 0;
  for (std::size_t run = 0; run < runs; ++run) {
    if (is_total(run)) continue;
    ++other_runs;
    shares += time_series.values[run];
  }
  if (periods.empty() || other_runs == 0) return {};
  // This counts periods rather than runs, so that one long outage does not make the next look ordinary.
  const double rate_of_periods =
      real(periods.size() - 1 + other_machines.periods) / (other_runs + real(other_machines.other_runs));
  std::erase_if(periods, [&](FailingPeriod period) {
    // Corrects for multiple tests: it could have been on any machine and, if it has ended, at any time.
    double chance = real((other_machines.machines + 1) * (period.end == runs ? 1 : runs));
    for (std::size_t run = period.first; run < period.end; ++run)
      chance *= std::max(rate_of_periods, std::pow(shares / other_runs, real(time_series.trials[run])));
    return !lasts(period, time_series) || chance > false_alarm_rate;
  });
  return edges_of(periods, runs);
}

ChangePoint failure_change(const Series& series, const std::string& signature, RunWindow window) {
  const Count before = count_of(signature, part_of(series, window.first, window.cut));
  const Count after = count_of(signature, part_of(series, window.cut, window.end));
  ChangePoint change = change_in(series, window);
  change.signature = signature;
  change.before.value = before.rate();
  change.after.value = after.rate();
  if (before.hits > 0) change.ratio = change.after.value / change.before.value;
  change.verdict = change.after.value > change.before.value ? Verdict::worse : Verdict::better;
  return change;
}

TimeSeries time_series_of(const Series& series, const std::string& signature) {
  TimeSeries time_series{.upgrades = upgrades_in(series)};
  for (const SeriesPoint& point : series.points) {
    time_series.values.push_back(count_of(signature, {&point, 1}).rate());
    time_series.trials.push_back(point.outcomes.trials);
  }
  return time_series;
}

// The first run, each place at which the failure's rate changes, and the end.
Places bounds_of(const Series& series, const std::string& signature, const TimeSeries& time_series,
                 const AlphaBudget& alpha_budget) {
  const OtherMachines& other_machines = series.other_machines.at(signature);
  Places sure = other_machines.had_it_first ? Places() : clean_cuts(series, time_series);
  Places cuts = sure;
  if (sure.empty()) {
    sure = outage_cuts(series, time_series, other_machines);
    std::ranges::set_union(sure, find_cuts(time_series, alpha_budget), std::back_inserter(cuts));
  }
  cuts.push_back(series.points.size());
  Places bounds{0};
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    // Runs that have more trials meet a rare failure more often, and that is no change.
    const Count before = count_of(signature, part_of(series, bounds.back(), cuts[i]));
    const Count after = count_of(signature, part_of(series, cuts[i], cuts[i + 1]));
    if (std::ranges::binary_search(sure, cuts[i]) || p_of_equal_rates(before, after) <= false_alarm_rate)
      bounds.push_back(cuts[i]);
  }
  bounds.push_back(cuts.back());
  return bounds;
}

// Where the failure rate first recovers from its rise at `bounds[rise]`. Rates are imprecise, so it has
// recovered if most of the rise is gone and it is within twice the old rate or not significantly above it.
std::optional<std::size_t> place_of_recovery(const Series& series, const std::string& signature,
                                             const Places& bounds, std::size_t rise) {
  const auto count_from = [&](std::size_t i) {
    return count_of(signature, part_of(series, bounds[i], bounds[i + 1]));
  };
  const Count was = count_from(rise - 1);
  for (std::size_t i = rise + 1; i + 1 < bounds.size(); ++i) {
    const Count is = count_from(i);
    if (is.rate() <= std::lerp(was.rate(), count_from(rise).rate(), 0.25) &&
        (is.rate() <= 2 * was.rate() || p_of_equal_rates(was, is) > 1 - interval_confidence))
      return bounds[i];
  }
  return std::nullopt;
}

// The points must have the signature at least once.
FlakyCell tally_of(const Series& series, const std::string& signature, Points points) {
  const Count count = count_of(signature, points);
  const Interval interval = interval_of_rate(count, interval_confidence);
  FlakyCell cell{.name = name_in(series, points),
                 .signature = signature,
                 .failures = count.hits,
                 .trials = count.of,
                 .runs = points.size(),
                 .low = interval.low,
                 .high = interval.high};
  for (const SeriesPoint& point : points) {
    if (!point.outcomes.signatures.contains(signature)) continue;
    ++cell.failed_runs;
    cell.last = position_of(point);
  }
  return cell;
}

// Flakiness is counted between change points and under one driver version, so a clean start or stop is none.
void add_flaky(const Series& series, const std::string& signature, const std::vector<std::size_t>& bounds,
               History& history) {
  std::map<std::tuple<std::size_t, std::string, std::string>, std::vector<SeriesPoint>> stretches;
  for (std::size_t i = 1; i < bounds.size(); ++i) {
    for (const SeriesPoint& point : part_of(series, bounds[i - 1], bounds[i]))
      stretches[{i, point.environment->driver, point.environment->version}].push_back(point);
  }
  for (const auto& [key, points] : stretches) {
    if (count_of(signature, points).hits > 0 && !std::ranges::all_of(points, none_passed))
      history.flaky.push_back(tally_of(series, signature, points));
  }
}

// Finds a rise in the newest runs, from `first` on, that is significant by trial counts. Trials of one run
// are not independent, so this is only a suspicion.
std::optional<RunWindow> newest_rise(const Series& series, const std::string& signature, std::size_t first) {
  constexpr std::size_t most_runs = 12;
  const std::size_t end = series.points.size();
  if (!series.points.back().outcomes.signatures.contains(signature)) return std::nullopt;
  std::optional<RunWindow> clearest;
  double least_p = false_alarm_rate;
  for (std::size_t cut = end - 1; cut > first && end - cut <= most_runs; --cut) {
    const Count before = count_of(signature, part_of(series, first, cut));
    const Count after = count_of(signature, part_of(series, cut, end));
    const double p = p_of_equal_rates(before, after);
    if (after.rate() <= before.rate() || p > least_p) continue;
    least_p = p;
    clearest = {first, cut, end};
  }
  return clearest;
}

// A driver that has given a wrong result is not cleared by later passes. A later version is, once it has
// passed significantly more often.
void judge_wrong_results(const Series& series, const std::string& signature, History& history) {
  const Points all = series.points;
  const auto current = filtered(series.points, [&](const SeriesPoint& point) {
    return point.environment->same_driver(*all.back().environment);
  });
  if (count_of(signature, current).hits > 0) {
    history.wrong_results.push_back(tally_of(series, signature, current));
    return;
  }
  const auto has_failure = [&](const SeriesPoint& point) {
    return point.outcomes.signatures.contains(signature);
  };
  const auto end = std::ranges::find_if(all.rbegin(), all.rend(), has_failure).base();
  const Count before = count_of(signature, {std::ranges::find_if(all, has_failure), end});
  const Count since = count_of(signature, {end, all.end()});
  if (p_of_no_higher_rate(before, since) <= 1 - interval_confidence) return;
  history.cannot_tell.push_back(
      fmt::format("{} gave wrong results until {}, and the {} since are too few to show that they stopped.",
                  name_in(series, all).title(), (end - 1)->run->path, counted(since.of, "trial")));
}

// `points` are the runs since the failure's rate last changed.
void report_frequent_failure(const Series& series, const std::string& signature, Points points,
                             History& history) {
  const Count count = count_of(signature, points);
  const Outcomes& newest = points.back().outcomes;
  const bool stops_newest = newest.passes == 0 && newest.signatures.contains(signature);
  if (!stops_newest && interval_of_rate(count, interval_confidence).low <= most_failure_rate) return;
  history.cannot_tell.push_back(fmt::format(
      "{} fails with {} under {}, in {} of {}{}. Fix it, or list it as a known failure with --expect.",
      name_in(series, points).title(), signature, points.back().environment->driver, count.hits,
      counted(count.of, "trial"), stops_newest ? ", and no trial of its newest run passed" : ""));
}

}  // namespace

void judge_failure(const Series& series, const std::string& signature, const AlphaBudget& alpha_budget,
                   History& history) {
  const TimeSeries time_series = time_series_of(series, signature);
  const Places bounds = bounds_of(series, signature, time_series, alpha_budget);
  bool stands = false;
  for (std::size_t i = 1; i + 1 < bounds.size(); ++i) {
    const RunWindow window{bounds[i - 1], bounds[i], bounds[i + 1]};
    if (!machines_agree(series, time_series, window)) continue;
    ChangePoint& change = history.change_points.emplace_back(failure_change(series, signature, window));
    if (change.verdict != Verdict::worse) continue;
    const RegressionStatus status =
        regression_status_of(series, window.cut, place_of_recovery(series, signature, bounds, i));
    change.stands = status.stands;
    change.ended = status.ended;
    stands = stands || change.stands;
  }
  add_flaky(series, signature, bounds, history);
  if (series.ended) return;

  const std::size_t last_change = bounds[bounds.size() - 2];
  const auto rise = newest_rise(series, signature, last_change);
  if (rise && machines_agree(series, time_series, *rise))
    history.unconfirmed.push_back(failure_change(series, signature, *rise));
  // The remaining checks are made on each machine's own series.
  if (series.role == Role::shared) return;
  const auto is_wrong = [&](const SeriesPoint& point) {
    return point.outcomes.wrong_results.contains(signature);
  };
  if (std::ranges::any_of(series.points, is_wrong)) {
    judge_wrong_results(series, signature, history);
  } else if (!stands) {
    report_frequent_failure(series, signature, part_of(series, last_change, bounds.back()), history);
  }
}

}  // namespace clrig::history
