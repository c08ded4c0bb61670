#include "harness/analysis/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/statistics.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// A comparison whose verdict waits until all p-values are known.
struct Test {
  std::size_t row;
  double p;
  double least_p;
  // What a significant result means; absent if the difference is within the margin.
  std::optional<Verdict> if_significant;
  bool gross = false;
};

struct Tally {
  Analysis analysis;
  std::vector<Test> tests;
};

std::string versions_of(const CellTrials& cell) {
  std::vector<std::string> versions;
  for (const Trial* trial : cell.trials) add_once(versions, trial->driver.version);
  return join(versions);
}

Comparison row_for(const CellPair& pair, const std::string& metric) {
  const Trial& trial = pair.candidate.first();
  const bool before = std::ranges::any_of(pair.baseline.trials, &Trial::emulated);
  const bool after = std::ranges::any_of(pair.candidate.trials, &Trial::emulated);
  return {.scenario = trial.scenario,
          .axes = trial.axes,
          .device = trial.device,
          .baseline = pair.baseline.first().driver.name,
          .candidate = trial.driver.name,
          .baseline_version = versions_of(pair.baseline),
          .candidate_version = versions_of(pair.candidate),
          .metric = metric,
          .emulated = before || after,
          .baseline_emulated = before,
          .candidate_emulated = after};
}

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

void explain_absence(const CellPair& pair, bool from_baseline, Comparison& row, Tally& tally) {
  const char* side = from_baseline ? "baseline" : "candidate";
  if ((from_baseline ? pair.baseline : pair.candidate).count(Outcome::pass) == 0) {
    row.reason = fmt::format("no trial of the {} passed", side);
    return;
  }
  row.reason = fmt::format("the {} did not measure it", side);
  // Or a driver could escape the standard shape by not running it.
  if (!from_baseline && row.axes.contains("benchmark"))
    tally.analysis.gaps.push_back(
        fmt::format("{} has no {} for {}", row.candidate, row.metric, pair.candidate.title()));
}

void judge_shift(const Shift& shift, const Metric& metric, Comparison& row, Tally& tally) {
  const double margin = tally.analysis.margin_percent / 100;
  row.ratio = shift.ratio;
  if (shift.interval) {
    row.low = shift.interval->low;
    row.high = shift.interval->high;
    if (row.low >= 1 - margin && row.high <= 1 + margin) row.verdict = Verdict::same;
  }
  Test test{tally.analysis.comparisons.size(), shift.p, shift.least_p};
  if (std::abs(shift.ratio - 1) > margin) {
    test.if_significant =
        (shift.ratio > 1) == (metric.better == Better::higher) ? Verdict::better : Verdict::worse;
  }
  // Not for times, whose tails can scatter that much by themselves.
  test.gross = metric.better == Better::higher && shift.interval &&
               (row.high < 1 / gross_factor || row.low > gross_factor);
  tally.tests.push_back(test);
}

void compare_metric(const CellPair& pair, const Metric& metric, Tally& tally) {
  const auto before = pair.baseline.values(metric.name);
  const auto after = pair.candidate.values(metric.name);
  if (before.empty() && after.empty()) return;

  Comparison row = row_for(pair, metric.name);
  row.baseline_lower_bound = pair.baseline.is_bounded(metric.name);
  row.candidate_lower_bound = pair.candidate.is_bounded(metric.name);
  if (!before.empty()) row.baseline_value = median(before);
  if (!after.empty()) row.candidate_value = median(after);
  if (before.empty() || after.empty()) {
    explain_absence(pair, before.empty(), row, tally);
  } else if (!same_buffer_size(pair)) {
    row.reason = "the buffers' sizes differ";
    add_once(tally.analysis.gaps,
             R"(a benchmark's buffers differ in size between the two sides; set "size_kib")");
  } else if (!same_workload_version(pair)) {
    row.reason = "the workload's version differs";
    add_once(tally.analysis.gaps,
             "a workload's version differs between the two sides; make the baseline again");
  } else if (std::min(std::ranges::min(before), std::ranges::min(after)) <= 0) {
    row.reason = "a value is not positive";
  } else {
    const Shift shift = shift_between(before, after, interval_confidence);
    // A lower bound can show only that its side is the higher.
    const double margin = tally.analysis.margin_percent / 100;
    if ((row.baseline_lower_bound && shift.ratio >= 1 - margin) ||
        (row.candidate_lower_bound && shift.ratio <= 1 + margin)) {
      row.reason = "only a lower bound was measured";
    } else {
      judge_shift(shift, metric, row, tally);
    }
  }
  tally.analysis.comparisons.push_back(std::move(row));
}

std::set<std::string> signatures_in(const CellTrials& cell) {
  std::set<std::string> signatures;
  for (const Trial* trial : cell.trials) {
    if (is_failure(trial->outcome) && trial->failure) signatures.insert(trial->failure->signature);
  }
  return signatures;
}

// Trials that say nothing about the driver are left out.
Count failure_count(const CellTrials& cell) {
  return {cell.failures(), cell.failures() + cell.count(Outcome::pass)};
}

double rate_of(Count count) {
  return static_cast<double>(count.hits) / static_cast<double>(count.of);
}

void compare_failures(const CellPair& pair, Tally& tally) {
  const Count before = failure_count(pair.baseline);
  const Count after = failure_count(pair.candidate);
  Comparison row = row_for(pair, failure_rate_metric);
  if (after.of == 0 && before.of > 0) {
    tally.analysis.findings.push_back(
        fmt::format("{} could not run {}: {}", row.candidate, pair.candidate.title(),
                    pair.candidate.first().failure.value_or(Failure{}).message));
  }
  if (after.of == 0 || before.of + after.hits == 0) return;

  row.candidate_value = rate_of(after);
  if (before.of > 0) row.baseline_value = rate_of(before);
  if (before.hits > 0) row.ratio = rate_of(after) / rate_of(before);
  row.reason = fmt::format("{} of {} failed, against {} of {}", after.hits, after.of, before.hits, before.of);

  std::vector<std::string> fresh;
  std::ranges::set_difference(signatures_in(pair.candidate), signatures_in(pair.baseline),
                              std::back_inserter(fresh));
  if (!fresh.empty()) {
    row.verdict = Verdict::worse;
    row.reason += "; new: " + join(fresh);
  } else if (before.hits + after.hits == 0 || before.hits + after.hits == before.of + after.of) {
    row.verdict = Verdict::same;
  } else {
    const Verdict direction = rate_of(after) > rate_of(before) ? Verdict::worse : Verdict::better;
    tally.tests.push_back({tally.analysis.comparisons.size(), p_of_equal_rates(before, after), 0, direction});
  }
  tally.analysis.comparisons.push_back(std::move(row));
}

// Such as a device that has become exclusive. Every trial passes, and jobs that ran side by side no longer
// do.
void compare_observations(const CellPair& pair, Tally& tally) {
  const auto before = pair.baseline.observations();
  for (const auto& [seen, count] : pair.candidate.observations()) {
    const auto same = [&](const auto& known) {
      return known.first.result == seen.result && known.first.code == seen.code;
    };
    if (before.empty() || std::ranges::any_of(before, same)) continue;
    tally.analysis.notes.push_back(fmt::format("Changed: {} under {}. Before: {} Now: {}",
                                               pair.candidate.title(), pair.candidate.first().driver.name,
                                               before[0].first.message, seen.message));
  }
}

void compare_libraries(const CellPair& pair, Tally& tally) {
  const auto& before = pair.baseline.first().workload_library;
  const auto& after = pair.candidate.first().workload_library;
  if (!before || !after || *before == *after) return;
  add_once(tally.analysis.notes,
           fmt::format("The workload's library differs too: {} against {}.", *after, *before));
}

void settle(Tally& tally) {
  std::vector<double> p_values;
  p_values.reserve(tally.tests.size());
  for (const Test& test : tally.tests) p_values.push_back(test.p);
  const auto passed = significant(p_values, false_alarm_rate);
  const double strictest = false_alarm_rate / static_cast<double>(std::max<std::size_t>(p_values.size(), 1));

  for (std::size_t i = 0; i < tally.tests.size(); ++i) {
    const Test& test = tally.tests[i];
    Comparison& row = tally.analysis.comparisons[test.row];
    const bool shown = passed[i] || (test.gross && test.p <= false_alarm_rate);
    if (shown && test.if_significant) row.verdict = *test.if_significant;
    if (row.verdict != Verdict::inconclusive || !row.reason.empty()) continue;
    if (test.least_p > strictest) {
      row.reason = "too few trials";
      add_once(tally.analysis.notes,
               fmt::format("Too few trials to be sure of finding a change: with {} to judge, that takes at "
                           "least {} a side.",
                           counted(p_values.size(), "ratio"), trials_to_reach(strictest)));
    } else {
      row.reason = test.if_significant ? "beyond the margin, but not significant"
                                       : "not shown to be within the margin";
    }
  }
}

}  // namespace

std::size_t Analysis::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(comparisons, verdict, &Comparison::verdict));
}

Analysis compare(const std::vector<Run>& runs, const CompareOptions& options) {
  Pairing pairing = pair_cells(runs, options.baseline);
  Tally tally{
      {.margin_percent = options.margin_percent, .findings = pairing.new_faults, .notes = pairing.notes}};
  if (!pairing.pairs.empty()) std::ranges::copy(pairing.missing, std::back_inserter(tally.analysis.findings));

  for (const CellPair& pair : pairing.pairs) {
    for (const Metric& metric : runs.back().judged_metrics(pair.candidate.first().axes))
      compare_metric(pair, metric, tally);
    compare_failures(pair, tally);
    compare_observations(pair, tally);
    compare_libraries(pair, tally);
  }
  settle(tally);
  for (const Run& run : runs) {
    const auto shortfall = run.shortfall();
    auto& lines = &run == &runs.back() ? tally.analysis.gaps : tally.analysis.notes;
    if (shortfall) lines.push_back(fmt::format("{} is incomplete: {}", run.path.string(), *shortfall));
  }
  return tally.analysis;
}

}  // namespace clrig
