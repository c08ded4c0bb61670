#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "harness/analysis/compare/builder.hpp"
#include "harness/analysis/compare/clearance.hpp"
#include "harness/analysis/compare/hosts.hpp"
#include "harness/analysis/compare/run_noise.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// A p low enough for one device's own trials to count as evidence.
constexpr double rare = 0.001;

// A device that is worse by more than the margin, by its own trials.
struct SlowerDevice {
  const Trial* trial;
  double log;
};

// What the devices' own trials show, one device at a time.
struct DeviceShifts {
  // The logarithm of each node's ratio, and of each device's.
  std::vector<double> logs;
  std::vector<double> device_logs;
  std::vector<SlowerDevice> worse;
  std::size_t better = 0;
  // The least p among devices that fell by the gross factor, and how many devices' own trials vary that much.
  double gross_p = 1;
  std::size_t noisy = 0;
  bool gross_rise = false;
  // A trial from each device that passed on both sides and yet has no ratio.
  std::vector<const Trial*> unmeasured;
  // The highest chance of wrongly counting one device as worse, and the least p of those that are counted.
  double chance = 0;
  double least_p = 1;
  // Whether some device's ratio rests on a lower bound.
  bool bounded = false;
};

void count_gross(const Shift& shift, bool noisy, DeviceShifts& found) {
  if (!shift.interval) return;
  if (noisy) ++found.noisy;
  if (shift.interval->high < 1 / gross_factor) found.gross_p = std::min(found.gross_p, shift.p);
  if (shift.interval->low > gross_factor) found.gross_rise = true;
}

// Adds one device to `found`, and returns the logarithm of its ratio.
std::optional<double> add_device_shift(const CellPair& device, const Metric& metric, double margin,
                                       DeviceShifts& found) {
  auto before = device.baseline.values(metric.name);
  const auto after = device.candidate.values(metric.name);
  if (before.empty() || device.candidate.count(Outcome::pass) == 0) return std::nullopt;
  if (after.empty() || std::min(std::ranges::min(before), std::ranges::min(after)) <= 0) {
    found.unmeasured.push_back(&device.candidate.first());
    return std::nullopt;
  }
  const Shift shift = shift_between(before, after, interval_confidence);
  const bool fell = shift.ratio < 1;
  const bool before_bounded = device.baseline.is_bounded(metric.name);
  const bool after_bounded = device.candidate.is_bounded(metric.name);
  found.bounded = found.bounded || before_bounded || after_bounded;
  // A lower bound can show only that its side is the higher.
  if (fell ? after_bounded : before_bounded) return 0;

  // Times are never gross, since their tails can scatter that much by themselves.
  if (metric.better == Better::higher) count_gross(shift, is_noisy(before) || is_noisy(after), found);
  const double level = std::max(rare, shift.least_p / 2);
  found.device_logs.push_back(std::log(shift.ratio));
  found.chance = std::max(found.chance, level);
  if (std::abs(shift.ratio - 1) > margin && shift.p / 2 <= level) {
    for (double& value : before) value *= fell ? 1 - margin : 1 + margin;
    const double p = shift_between(before, after, interval_confidence).p / 2;
    const bool is_worse = verdict_on_change(fell, metric.better) == Verdict::worse;
    if (p <= level && !is_worse) ++found.better;
    if (p <= level && is_worse) {
      found.worse.push_back({&device.candidate.first(), std::log(shift.ratio)});
      found.least_p = std::min(found.least_p, p);
    }
  }
  return std::log(shift.ratio);
}

DeviceShifts device_shifts(const CellPair& fleet, const Metric& metric, double margin) {
  DeviceShifts found;
  for (const auto& node : fleet.nodes) {
    std::vector<double> logs;
    for (const CellPair& device : node) {
      if (const auto log = add_device_shift(device, metric, margin, found)) logs.push_back(*log);
    }
    if (!logs.empty()) found.logs.push_back(median(std::move(logs)));
  }
  return found;
}

// The chance of so many devices being worse, or one so clearly, if none is.
double p_of_minority(const DeviceShifts& found, bool interleaved) {
  if (found.worse.empty()) return 1;
  const std::size_t devices = found.device_logs.size();
  const double p = 2 * std::min(p_of_at_least({found.worse.size(), devices}, found.chance),
                                static_cast<double>(devices) * found.least_p);
  // Conditions may change between two sittings unseen. That would make devices better as often as worse.
  return interleaved
             ? p
             : std::max(p, p_of_at_least({found.worse.size(), found.worse.size() + found.better}, 0.5));
}

// The worse devices whose ratio is also far from the others'. Among many, some are worse by chance alone.
std::vector<SlowerDevice> outliers_in(const DeviceShifts& found) {
  if (found.worse.empty()) return {};
  const double centre = median(found.device_logs);
  const double reach = median_deviation(found.device_logs) *
                       standard_errors_for(0.01 / static_cast<double>(found.device_logs.size()));
  return filtered(found.worse, [&](const SlowerDevice& one) { return std::abs(one.log - centre) > reach; });
}

std::string reason_for(const std::vector<SlowerDevice>& slower_devices, const DeviceShifts& found,
                       const char* claim) {
  const double furthest =
      std::ranges::max(slower_devices, {}, [](const SlowerDevice& one) { return std::abs(one.log); }).log;
  return fmt::format(
      "the ratio shown is the typical node's, but the candidate {} on {} of {} devices (worst ratio {}): {}",
      claim, slower_devices.size(), found.device_logs.size(), figure(std::exp(furthest)),
      hosts_of(map_to_vector(slower_devices, &SlowerDevice::trial), 3));
}

// The positions of the earlier runs that have the metric, and each one's level: the median of its trials,
// each divided by its own device's median over all earlier runs.
auto levels_by_run(const CellPair& fleet, std::span<const Run> earlier, const std::string& metric) {
  std::vector<std::vector<double>> relative(earlier.size());
  for (const CellPair& device : std::views::join(fleet.nodes)) {
    const auto all = device.baseline.values(metric);
    const double usual = all.empty() ? 0 : median(all);
    if (usual <= 0) continue;
    for (const Trial* trial : device.baseline.trials) {
      const auto run = std::ranges::find_if(earlier, [&](const Run& one) { return one.holds(*trial); });
      for (const double value : CellTrials{{trial}}.values(metric))
        relative.at(static_cast<std::size_t>(run - earlier.begin())).push_back(value / usual);
    }
  }
  std::vector<std::size_t> positions;
  std::vector<std::vector<double>> levels;
  for (std::size_t run = 0; run < relative.size(); ++run) {
    if (relative[run].empty() || median(relative[run]) <= 0) continue;
    positions.push_back(run);
    levels.push_back({median(relative[run])});
  }
  return std::pair(positions, levels);
}

void allow_for_earlier_runs(const CellPair& fleet, const Metric& metric, Shift& shift, Comparison& row,
                            const ComparisonBuilder& builder) {
  const auto runs = builder.runs();
  if (runs.size() == 1) return;
  const auto [positions, levels] = levels_by_run(fleet, runs.first(runs.size() - 1), metric.name);
  if (levels.empty()) return;
  // The scatter of the nodes includes each node's own noise between runs. This is the part that they share.
  const RunNoise noise =
      noise_of(levels, {least_run_noise(runs.back(), fleet.candidate.first(), metric) / 2});
  std::vector<double> level;
  for (const std::size_t run :
       level_runs(levels, noise, metric.better, row.margin_percent / 100, builder.options().level_runs)) {
    level.push_back(levels[run][0]);
    row.baseline_runs.push_back(positions[run]);
  }
  const double pooled = shift.ratio;
  const double scale = levels.size() > 1 ? median(level) : 1;
  shift.ratio /= scale;
  if (shift.interval) shift.interval = {shift.interval->low / scale, shift.interval->high / scale};
  const double error = error_between_runs(noise, std::vector<std::size_t>(level.size(), 1), 1);
  // The nodes' own test used the ratio to all earlier runs, so it does not apply if those runs have a step.
  const bool has_step = std::abs(std::log(shift.ratio / pooled)) > error;
  const double of_nodes = shift.interval ? std::log(shift.interval->high / shift.ratio) : 0;
  shift.p = has_step ? p_of_standard_errors(std::log(shift.ratio) / std::hypot(error, of_nodes))
                     : std::max(shift.p, p_of_standard_errors(std::log(shift.ratio) / error));
  row.run_noise_percent = 100 * noise.between_runs;
  shift.interval = widened(shift, error, row.confidence);
}

// Counts the trials that passed or failed, leaving out the known failures.
Count unknown_failures(const CellTrials& cell, const std::vector<std::string>& known) {
  Count count{0, cell.count(Outcome::pass)};
  for (const auto& [signature, hits] : cell.signatures()) {
    if (!contains(known, signature)) count = {count.hits + hits, count.of + hits};
  }
  return count;
}

// The baseline's failure rate, without devices that fail under both drivers, which would inflate it.
Count usual_failures(const CellPair& fleet, const std::vector<std::string>& known) {
  CellTrials working;
  std::set<const Trial*> seen;
  for (const auto& [baseline, candidate, none] : std::views::join(fleet.nodes)) {
    if (baseline.count(Outcome::pass) + candidate.count(Outcome::pass) > 0 &&
        seen.insert(&baseline.first()).second)
      append_all(working.trials, baseline.trials);
  }
  return unknown_failures(working, known);
}

}  // namespace

void judge_over_fleet(const CellPair& fleet, const Metric& metric, Comparison row,
                      ComparisonBuilder& builder) {
  const double margin = metric.margin_at(row.baseline_value.value_or(0), builder.margin());
  row.margin_percent = 100 * margin;
  const DeviceShifts found = device_shifts(fleet, metric, margin);
  if (found.logs.size() < 3) {
    row.reason = "too few nodes have a positive value on both sides";
    row.cleared = false;
    builder.add_row(std::move(row));
    return;
  }
  row.confidence = builder.interim_analysis_of(fleet).confidence;
  Shift shift = typical_shift(found.logs, row.confidence);
  const Clearance clearance(metric, margin);
  const bool too_wide = shift.interval && clearance.may_be_far_worse(*shift.interval);
  allow_for_earlier_runs(fleet, metric, shift, row, builder);
  row.ratio = shift.ratio;
  const Interval interval = shift.interval.value_or(Interval{0, HUGE_VAL});
  row.low = interval.low;
  row.high = interval.high;

  // Two questions share the row's test: whether the typical node changed, and whether some got worse.
  PendingTest test{.p = std::min(1.0, 2 * shift.p),
                   .has_tolerance = metric.tolerance.has_value(),
                   .is_far = clearance.is_far_worse(shift.ratio),
                   .p_if_normal = shift.p / 2,
                   .too_wide = too_wide};
  if (std::abs(shift.ratio - 1) > margin)
    test.if_significant = verdict_on_change(shift.ratio < 1, metric.better);
  const bool interleaved =
      builder.runs().size() == 1 && fleet.baseline.first().host == fleet.candidate.first().host;
  const double minority = 2 * p_of_minority(found, interleaved);
  // A gross drop needs less proof, as on a single device, unless drift between sittings could explain it.
  const bool drifted = found.gross_rise || (builder.runs().size() > 2 && test.if_significant);
  const double gross = interleaved || !drifted
                           ? found.gross_p * static_cast<double>(std::max<std::size_t>(found.noisy, 1))
                           : 1;
  const double error_rate = builder.analysis().false_alarm_percent / 100;
  if (!found.worse.empty() && std::min(minority, gross) <= error_rate) {
    if (test.if_significant != Verdict::worse) {
      test.p = 1;
      test.if_significant = Verdict::worse;
      row.reason = reason_for(found.worse, found, "is worse");
    }
    test.is_far = true;
    test.gross = gross <= error_rate;
    test.noisy = test.gross && found.noisy > 0;
    test.p = std::min({test.p, minority, test.gross ? gross : 1});
  } else if (const auto outliers = outliers_in(found); !outliers.empty()) {
    row.reason = reason_for(outliers, found, "looks worse");
    test.is_far |= std::ranges::any_of(
        outliers, [&](const SlowerDevice& one) { return clearance.is_far_worse(std::exp(one.log)); });
  } else if (!found.unmeasured.empty()) {
    row.reason = "a value is missing or not positive on " + hosts_of(found.unmeasured, 3);
    test.too_wide = !test.has_tolerance;
  } else if (found.bounded && !test.if_significant) {
    row.reason = "only a lower bound was measured";
    row.ratio = row.low = row.high = std::nullopt;
  } else if (is_within(interval, margin)) {
    row.verdict = Verdict::same;
  }
  builder.add_row(std::move(row), fleet, std::move(test));
}

void report_broken_nodes(const CellPair& fleet, ComparisonBuilder& builder) {
  const auto known = known_signatures(fleet.candidate, builder.expectations());
  const Count usual = usual_failures(fleet, known);
  // The level is divided among all devices and cases, since a flaky driver may fail often in any by chance.
  const double beyond_chance = 0.001 * static_cast<double>(fleet.nodes[0][0].candidate.trials.size()) /
                               static_cast<double>(builder.runs().back().trials.size());
  std::vector<const Trial*> failing;
  std::vector<const Trial*> refusing;
  for (const auto& [baseline, candidate, none] : std::views::join(fleet.nodes)) {
    const bool mostly_refuses = candidate.count(Outcome::unsupported) > candidate.passed_or_failed() &&
                                baseline.count(Outcome::unsupported) == 0;
    if (baseline.passed_or_failed() > 0 && (candidate.passed_or_failed() == 0 || mostly_refuses))
      refusing.push_back(&candidate.first());
    const auto known_here = known_signatures(candidate, builder.expectations());
    const Count own = unknown_failures(candidate, known_here);
    if (own.hits == 0 || usual.of == 0 || p_of_no_higher_rate(own, usual) >= beyond_chance) continue;
    // The node itself may be at fault, and then it fails under both.
    const Count before = unknown_failures(baseline, known_here);
    if (before.hits == 0 || p_of_no_higher_rate(own, before) <= rare) failing.push_back(&candidate.first());
  }
  // A failure on every node is reported for the fleet as a whole, not here.
  if (fleet.candidate.count(Outcome::pass) == 0) failing.clear();
  if (fleet.candidate.passed_or_failed() == 0) refusing.clear();
  for (const auto& [trials, what] : {std::pair(&failing, "fails"), std::pair(&refusing, "could not run")}) {
    if (trials->empty()) continue;
    const Trial& trial = *trials->front();
    builder.analysis().findings.push_back(
        fmt::format("{}{} {} {} {} on {}, unlike {}", trial.driver.name,
                    std::ranges::any_of(*trials, &Trial::emulated) ? " (emulated)" : "", what, trial.scenario,
                    to_text(trial.axes), hosts_of(*trials), fleet.baseline.first().driver.name));
  }
}

}  // namespace clrig
