#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/docket.hpp"
#include "harness/analysis/hosts.hpp"
#include "harness/analysis/statistics.hpp"

namespace clrig {
namespace {

// What the devices' own trials show, one device at a time.
struct Soundings {
  // The logarithm of each node's ratio.
  std::vector<double> logs;
  std::size_t devices = 0;
  // A trial from each device that is beyond the margin by itself, on the bad side. How many are on the good.
  std::vector<const Trial*> worse;
  std::size_t better = 0;
  // The most that chance gives one device of being counted so, and the least p of those that are worse.
  double chance = 0;
  double least_p = 1;
  // Whether some device's ratio rests on a lower bound.
  bool bounded = false;
};

// The logarithm of the device's ratio.
std::optional<double> sound(const CellPair& device, const Metric& metric, double margin, Soundings& found) {
  auto before = device.baseline.values(metric.name);
  const auto after = device.candidate.values(metric.name);
  if (before.empty() || after.empty()) return std::nullopt;
  const Shift shift = shift_between(before, after, interval_confidence);
  const bool fell = shift.ratio < 1;
  const bool before_bounded = device.baseline.is_bounded(metric.name);
  const bool after_bounded = device.candidate.is_bounded(metric.name);
  found.bounded = found.bounded || before_bounded || after_bounded;
  // A lower bound can show only that its side is the higher.
  if (fell ? after_bounded : before_bounded) return 0;

  constexpr double rare = 0.001;
  const double level = std::max(rare, shift.least_p / 2);
  ++found.devices;
  found.chance = std::max(found.chance, level);
  if (std::abs(shift.ratio - 1) > margin && shift.p / 2 <= level) {
    for (double& value : before) value *= fell ? 1 - margin : 1 + margin;
    const double p = shift_between(before, after, interval_confidence).p / 2;
    const bool is_worse = fell == (metric.better == Better::higher);
    if (p <= level && !is_worse) ++found.better;
    if (p <= level && is_worse) {
      found.worse.push_back(&device.candidate.first());
      found.least_p = std::min(found.least_p, p);
    }
  }
  return std::log(shift.ratio);
}

Soundings sound(const CellPair& fleet, const Metric& metric, double margin) {
  Soundings found;
  for (const auto& node : fleet.nodes) {
    std::vector<double> logs;
    for (const CellPair& device : node) {
      if (const auto log = sound(device, metric, margin, found)) logs.push_back(*log);
    }
    if (!logs.empty()) found.logs.push_back(median(std::move(logs)));
  }
  return found;
}

// The chance of so many devices being worse, or one so clearly, if none is.
double p_of_minority(const Soundings& found, bool interleaved) {
  if (found.worse.empty()) return 1;
  const double p = 2 * std::min(p_of_at_least({found.worse.size(), found.devices}, found.chance),
                                static_cast<double>(found.devices) * found.least_p);
  // Trials do not show what changed between two sittings, but that falls on both sides alike.
  return interleaved
             ? p
             : std::max(p, p_of_at_least({found.worse.size(), found.worse.size() + found.better}, 0.5));
}

// Each earlier run's level, as the median of its trials over their own device's in all earlier runs.
std::vector<std::vector<double>> levels_by_run(const CellPair& fleet, std::span<const Run> earlier,
                                               const std::string& metric) {
  std::vector<std::vector<double>> relative(earlier.size());
  for (const auto& node : fleet.nodes) {
    for (const CellPair& device : node) {
      const auto all = device.baseline.values(metric);
      const double usual = all.empty() ? 1 : median(all);
      for (const Trial* trial : device.baseline.trials) {
        const auto run = std::ranges::find_if(earlier, [&](const Run& one) { return one.holds(*trial); });
        for (const double value : CellTrials{{trial}}.values(metric))
          relative.at(static_cast<std::size_t>(run - earlier.begin())).push_back(value / usual);
      }
    }
  }
  std::erase_if(relative, [](const auto& values) { return values.empty(); });
  for (auto& values : relative) values = {median(values)};
  return relative;
}

void allow_for_runs(const CellPair& fleet, const Metric& metric, Shift& shift, Comparison& row,
                    Docket& docket) {
  const auto runs = docket.runs();
  if (runs.size() == 1) return;
  const auto levels = levels_by_run(fleet, runs.first(runs.size() - 1), metric.name);
  if (levels.size() < runs_for_error_rate) docket.analysis().error_rate_holds = false;
  if (levels.size() < 2) return;
  const AmongRuns among = place_among(levels, {shift.ratio}, row.confidence);
  row.run_noise_percent = 100 * among.noise;
  shift.p = std::max(shift.p, among.p);
  if (shift.interval) {
    shift.interval = {std::min(shift.interval->low, among.interval.low),
                      std::max(shift.interval->high, among.interval.high)};
  }
}

}  // namespace

void judge_over_fleet(const CellPair& fleet, const Metric& metric, Comparison row, Docket& docket) {
  const double margin = docket.margin();
  const Soundings found = sound(fleet, metric, margin);
  if (found.logs.size() < 3) {
    row.reason = "too few nodes measured it on both sides";
    docket.enter(std::move(row));
    return;
  }
  row.confidence = docket.look_at(fleet).confidence();
  Shift shift = typical_shift(found.logs, row.confidence);
  allow_for_runs(fleet, metric, shift, row, docket);
  row.ratio = shift.ratio;
  const Interval interval = shift.interval.value_or(Interval{0, HUGE_VAL});
  row.low = interval.low;
  row.high = interval.high;

  // Two questions share the row's test: whether the typical node changed, and whether some got worse.
  Test test{.p = std::min(1.0, 2 * shift.p)};
  const bool fell = shift.ratio < 1;
  if (std::abs(shift.ratio - 1) > margin)
    test.if_significant = fell == (metric.better == Better::higher) ? Verdict::worse : Verdict::better;
  const bool interleaved =
      docket.runs().size() == 1 && fleet.baseline.first().host == fleet.candidate.first().host;
  const double minority = 2 * p_of_minority(found, interleaved);
  const bool some_worse = minority <= docket.analysis().false_alarm_percent / 100;
  if (some_worse && test.if_significant == Verdict::worse) {
    test.p = std::min(test.p, minority);
  } else if (some_worse) {
    test = {.p = minority, .if_significant = Verdict::worse};
    row.reason =
        fmt::format("the ratio is the typical node's, but {} of {} devices are worse by their own trials: {}",
                    found.worse.size(), found.devices, hosts_of(found.worse, 3));
  } else if (found.bounded && !test.if_significant) {
    row.reason = "only a lower bound was measured";
  } else if (interval.low >= 1 - margin && interval.high <= 1 + margin) {
    row.verdict = Verdict::same;
  }
  docket.enter(std::move(row), fleet, std::move(test));
}

void report_broken_nodes(const CellPair& fleet, Docket& docket) {
  const Count usual{fleet.baseline.failures(), fleet.baseline.telling()};
  // Among all the devices and cases, since each is a chance for a flaky driver to strike often.
  const double beyond_chance = 0.001 * static_cast<double>(fleet.nodes[0][0].candidate.trials.size()) /
                               static_cast<double>(docket.runs().back().trials.size());
  std::vector<const Trial*> failing;
  std::vector<const Trial*> refusing;
  for (const auto& node : fleet.nodes) {
    for (const auto& [baseline, candidate, none] : node) {
      if (candidate.telling() == 0 && baseline.telling() > 0) refusing.push_back(&candidate.first());
      const auto unknown = std::ranges::count_if(candidate.trials, [&](const Trial* trial) {
        return is_failure(trial->outcome) && expectation_for(*trial, docket.expectations()) == nullptr;
      });
      const Count own{static_cast<std::size_t>(unknown), candidate.telling()};
      if (baseline.failures() == 0 && baseline.telling() > 0 &&
          p_of_no_higher_rate(own, usual) < beyond_chance)
        failing.push_back(&candidate.first());
    }
  }
  for (const auto& [trials, what] : {std::pair(&failing, "fails"), std::pair(&refusing, "could not run")}) {
    // What holds for the whole fleet is said of the whole.
    if (trials->empty() || fleet.candidate.count(Outcome::pass) == 0) continue;
    const Trial& trial = *trials->front();
    docket.analysis().findings.push_back(
        fmt::format("{}{} {} {} {} on {}, unlike {}", trial.driver.name,
                    std::ranges::any_of(*trials, &Trial::emulated) ? " (emulated)" : "", what, trial.scenario,
                    to_text(trial.axes), hosts_of(*trials), fleet.baseline.first().driver.name));
  }
}

}  // namespace clrig
