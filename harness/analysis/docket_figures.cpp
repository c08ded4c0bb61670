#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/docket.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

struct Samples {
  std::vector<double> before;
  std::vector<double> after;
};

bool same_workload_version(const CellPair& pair) {
  return std::ranges::all_of(pair.baseline.trials, [&](const Trial* trial) {
    return trial->workload_version == pair.candidate.first().workload_version;
  });
}

// A microbenchmark fits its buffers to the memory that the driver reports.
bool same_buffer_size(const CellPair& pair) {
  const auto before = pair.baseline.values("buffer_mib");
  const auto after = pair.candidate.values("buffer_mib");
  return before.empty() || after.empty() || median(before) == median(after);
}

// The values of each earlier run that has any.
std::vector<std::vector<double>> values_by_run(const CellTrials& baseline, std::span<const Run> runs,
                                               const std::string& metric) {
  std::vector<std::vector<double>> by_run;
  for (const Run& run : runs.first(runs.size() - 1)) {
    CellTrials own;
    std::ranges::copy_if(baseline.trials, std::back_inserter(own.trials),
                         [&](const Trial* trial) { return run.holds(*trial); });
    if (auto values = own.values(metric); !values.empty()) by_run.push_back(std::move(values));
  }
  return by_run;
}

void explain_absence(const CellPair& pair, bool from_baseline, Comparison& row, Docket& docket) {
  const char* side = from_baseline ? "baseline" : "candidate";
  const CellTrials& cell = from_baseline ? pair.baseline : pair.candidate;
  if (cell.count(Outcome::pass) == 0) {
    row.reason = fmt::format("no trial of the {} passed", side);
    row.expected = reason_for_failures(cell, docket.expectations());
    return;
  }
  row.reason = fmt::format("the {} did not measure it", side);
  // Or a driver could escape the standard shape by not running it.
  if (!from_baseline && row.axes.contains("benchmark"))
    docket.analysis().gaps.push_back(
        fmt::format("{} has no {} for {}", row.candidate, row.metric, row.title()));
}

// Gives the row a reason if it has no ratio.
bool have_ratio(const CellPair& pair, const Samples& samples, Comparison& row, Docket& docket) {
  auto& gaps = docket.analysis().gaps;
  if (samples.before.empty() || samples.after.empty()) {
    explain_absence(pair, samples.before.empty(), row, docket);
  } else if (!same_buffer_size(pair)) {
    row.reason = "the buffers' sizes differ";
    add_once(gaps, R"(a benchmark's buffers differ in size between the two sides; set "size_kib")");
  } else if (!same_workload_version(pair)) {
    row.reason = "the workload's version differs";
    add_once(gaps, "a workload's version differs between the two sides; make the baseline again");
  } else if (pair.nodes.empty() &&
             std::min(std::ranges::min(samples.before), std::ranges::min(samples.after)) <= 0) {
    row.reason = "a value is not positive";
  }
  return row.reason.empty();
}

std::vector<double> with_huge_bounds(const CellTrials& cell, const std::string& metric) {
  std::vector<double> values;
  for (const Trial* trial : cell.trials) {
    const CellTrials one{{trial}};
    for (const double value : one.values(metric))
      values.push_back(one.is_bounded(metric) ? value * 1e9 : value);
  }
  return values;
}

bool is_within(const std::optional<Interval>& interval, double margin) {
  return interval && interval->low >= 1 - margin && interval->high <= 1 + margin;
}

// From the normal approximation, with room enough to succeed four times in five.
auto forecast(const Samples& samples, double ratio, double margin) {
  const double spread = spread_within({samples.before, samples.after});
  return [=](int trials, double level, double confidence) {
    constexpr double room = 0.84;
    constexpr double rank_efficiency = 0.955;
    const double error = spread * std::sqrt(2 / (rank_efficiency * trials));
    const double to_margin = std::abs(std::log(ratio / (ratio > 1 ? 1 + margin : 1 - margin)));
    // A handful of trials says too little of their spread to promise that fewer would do.
    if (trials < trials_to_reach(level)) return false;
    if (std::abs(ratio - 1) <= margin)
      return to_margin >= (standard_errors_for(1 - confidence) + room) * error;
    return std::abs(std::log(ratio)) >= (standard_errors_for(level) + room) * error;
  };
}

// A change must stand out both from the trials' noise and from the runs'. Returns false if it is the second
// that would leave the row inconclusive.
bool allow_for_runs(const AmongRuns& among, double margin, Shift& shift) {
  const bool beyond = std::abs(shift.ratio - 1) > margin;
  const bool trials_limit = beyond ? among.p <= shift.p : is_within(among.interval, margin);
  shift.p = std::max(shift.p, among.p);
  if (shift.interval) {
    shift.interval = {std::min(shift.interval->low, among.interval.low),
                      std::max(shift.interval->high, among.interval.high)};
  }
  return trials_limit;
}

void judge(const CellPair& pair, const Metric& metric, const Samples& samples, Comparison row,
           Docket& docket) {
  const double margin = docket.margin();
  row.confidence = docket.look_at(pair).confidence();
  const Shift plain = shift_between(samples.before, samples.after, row.confidence);
  // A lower bound can show only that its side is the higher. On the lower side, it is tested as if it were
  // huge.
  const bool fell = plain.ratio < 1;
  const bool doubtful = fell ? row.candidate_lower_bound : row.baseline_lower_bound;
  Samples tested = samples;
  if (doubtful)
    (fell ? tested.after : tested.before) =
        with_huge_bounds(fell ? pair.candidate : pair.baseline, metric.name);
  Shift shift = doubtful ? shift_between(tested.before, tested.after, row.confidence) : plain;
  if ((row.baseline_lower_bound || row.candidate_lower_bound) &&
      (fell ? 1 - shift.ratio : shift.ratio - 1) <= margin) {
    row.reason = "only a lower bound was measured";
    docket.enter(std::move(row));
    return;
  }

  Test test{.least_p = shift.least_p, .settled_by = forecast(samples, plain.ratio, margin)};
  const auto earlier = values_by_run(pair.baseline, docket.runs(), metric.name);
  if (docket.runs().size() > 1 && earlier.size() < runs_for_error_rate)
    docket.analysis().error_rate_holds = false;
  if (earlier.size() > 1) {
    const AmongRuns among = place_among(earlier, tested.after, row.confidence);
    row.run_noise_percent = 100 * among.noise;
    if (!allow_for_runs(among, margin, shift)) {
      test.settled_by = nullptr;
      test.least_factor = among.factor_for;
    }
  }
  row.ratio = plain.ratio;
  if (const auto& shown = doubtful ? plain.interval : shift.interval) {
    row.low = shown->low;
    row.high = shown->high;
  }
  if (is_within(shift.interval, margin)) row.verdict = Verdict::same;
  test.p = shift.p;
  const bool higher = metric.better == Better::higher;
  if (std::abs(shift.ratio - 1) > margin)
    test.if_significant = fell != higher ? Verdict::better : Verdict::worse;
  // Not for times, whose tails can scatter that much by themselves.
  test.gross = higher && shift.interval &&
               (shift.interval->high < 1 / gross_factor || shift.interval->low > gross_factor);
  test.wild = higher && (is_wild(samples.before) || is_wild(samples.after));
  docket.enter(std::move(row), pair, std::move(test));
}

}  // namespace

bool is_wild(const std::vector<double>& values) {
  return std::ranges::max(values) > gross_factor * std::ranges::min(values);
}

void enter_figures(const CellPair& pair, Docket& docket) {
  for (const Metric& metric : docket.runs().back().judged_metrics(pair.candidate.first().axes)) {
    const Samples samples{pair.baseline.values(metric.name), pair.candidate.values(metric.name)};
    if (samples.before.empty() && samples.after.empty()) continue;
    Comparison row = docket.row_for(pair, metric.name);
    row.unit = metric.unit;
    row.baseline_lower_bound = pair.baseline.is_bounded(metric.name);
    row.candidate_lower_bound = pair.candidate.is_bounded(metric.name);
    if (!samples.before.empty()) row.baseline_value = median(samples.before);
    if (!samples.after.empty()) row.candidate_value = median(samples.after);
    if (!have_ratio(pair, samples, row, docket)) {
      docket.enter(std::move(row));
    } else if (pair.nodes.empty()) {
      judge(pair, metric, samples, std::move(row), docket);
    } else {
      judge_over_fleet(pair, metric, std::move(row), docket);
    }
  }
}

}  // namespace clrig
