#include "harness/analysis/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/compare/builder.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

void report_new_faults(const Pairing& pairing, const Expectations& expectations, Analysis& analysis) {
  for (const Trial* fault : pairing.new_faults) {
    const auto line = fmt::format("{} has a new failure in {}: {}{}", fault->driver.name, fault->scenario,
                                  signature_in(*fault), fault->emulated ? " (emulated)" : "");
    if (const Expectation* known = expectation_for(*fault, expectations)) {
      add_once(analysis.notes, fmt::format("Known: {} ({}).", line, known->reason));
    } else {
      add_once(analysis.findings, line);
    }
  }
}

// Notes changed behaviour that is no failure. For example, if a device has become exclusive, every trial
// passes, but jobs can no longer run side by side.
void compare_observations(const CellPair& pair, ComparisonBuilder& builder) {
  Analysis& analysis = builder.analysis();
  const auto before = pair.baseline.observations();
  for (const auto& [seen, count] : pair.candidate.observations()) {
    const auto same = [&](const auto& known) {
      return known.first.result == seen.result && known.first.code == seen.code;
    };
    if (before.empty() || std::ranges::any_of(before, same)) continue;
    analysis.notes.push_back(fmt::format("Changed: {} under {}. Before: {} Now: {}", builder.title_of(pair),
                                         pair.candidate.first().driver.name, before[0].first.message,
                                         seen.message));
  }
}

void add_environment_diffs(std::span<const Run> runs, const std::vector<CellPair>& pairs,
                           Analysis& analysis) {
  const auto earlier = runs.first(std::max<std::size_t>(runs.size() - 1, 1));
  std::map<std::string, CellPair> by_candidate;
  for (const CellPair& pair : pairs) {
    CellPair& all = by_candidate[pair.candidate.first().driver.name];
    append_all(all.baseline.trials, pair.baseline.trials);
    append_all(all.candidate.trials, pair.candidate.trials);
  }
  for (const auto& [name, all] : by_candidate) {
    for (auto& found :
         environment_diffs_between({earlier, all.baseline.trials}, {runs.last(1), all.candidate.trials})) {
      if (contains(analysis.differences, found)) continue;
      analysis.notes.push_back(found.sentence());
      analysis.differences.push_back(std::move(found));
    }
  }
}

void add_doubts(const Run& run, Analysis& analysis) {
  for (const Trial* record : run.records()) {
    if (record->scenario != kernel_diff_scenario || is_failure(record->outcome)) continue;
    analysis.doubts.push_back(
        fmt::format("{} has no check, and its kernels' results under {} could not all be judged: {}",
                    to_text(lookup_or(record->axes, command_axis)), record->driver.name,
                    record->failure.value_or(Failure{}).message));
  }
}

// For example, medians of 100 and 105 with a ratio of 0.6, which a reader would take for a mistake.
bool ratio_opposes_medians(const Comparison& row) {
  constexpr double noticeable = 0.02;
  if (row.is_uneventful() || !row.ratio || !row.baseline_value || !row.candidate_value) return false;
  const double rise = *row.candidate_value - *row.baseline_value;
  return rise * (*row.ratio - 1) < 0 && std::abs(*row.ratio - 1) > noticeable;
}

}  // namespace

std::string Comparison::place() const {
  if (nodes) return fmt::format("{} in {}", device.model, counted(*nodes, "node"));
  return join(devices, "+") + (among_hosts ? " at " + printable(host) : "");
}

std::string Comparison::title() const {
  return title_of({scenario, axes}, {place()});
}

std::size_t Analysis::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(comparisons, verdict, &Comparison::verdict));
}

bool Analysis::has_unexpected(Verdict verdict) const {
  return std::ranges::any_of(comparisons,
                             [&](const Comparison& row) { return row.is_unexpectedly(verdict); });
}

std::size_t Analysis::undecided() const {
  return doubts.size() +
         static_cast<std::size_t>(std::ranges::count_if(comparisons, [](const Comparison& row) {
           return row.verdict != Verdict::worse && !row.cleared;
         }));
}

Exit Analysis::status(bool fail_on_inconclusive) const {
  if (has_finding()) return Exit::finding;
  if (!gaps.empty()) return Exit::unable;
  return undecided() > 0 || (fail_on_inconclusive && has_unexpected(Verdict::inconclusive)) ? Exit::undecided
                                                                                            : Exit::ok;
}

std::string Analysis::totals() const {
  const auto uneventful =
      static_cast<std::size_t>(std::ranges::count_if(comparisons, &Comparison::is_uneventful));
  const auto known = std::ranges::count_if(
      comparisons, [](const Comparison& row) { return row.verdict == Verdict::worse && row.expected; });
  const auto suspect = std::ranges::count(comparisons, true, &Comparison::probably_worse);
  std::map<TestVerdict, int> tests;
  for (const TestChange& change : test_changes) ++tests[change.verdict];
  const auto changes = map_to_vector(
      tests, [](const auto& one) { return fmt::format("{} {}", one.second, words_for(one.first)); });
  return fmt::format("{}{} worse{}, {} better, {} same, {} inconclusive{}, at a margin of {}%.",
                     tests.empty() ? "" : fmt::format("Tests: {}. Metrics: ", join(changes)),
                     count(Verdict::worse), known > 0 ? fmt::format(" ({} known)", known) : "",
                     count(Verdict::better), count(Verdict::same) - uneventful, count(Verdict::inconclusive),
                     suspect > 0 ? fmt::format(" ({} probably worse)", suspect) : "", margin_percent);
}

Analysis compare(std::span<const Run> runs, const CompareOptions& options) {
  const Pairing pairing = pair_cells(runs, options.baseline);
  ComparisonBuilder builder(runs, options, pairing.pairs);
  Analysis& analysis = builder.analysis();
  analysis.notes = pairing.notes;
  analysis.between_runs = runs.size() > 1;
  report_new_faults(pairing, options.expectations, analysis);
  if (!pairing.pairs.empty()) append_all(analysis.findings, pairing.missing);

  const FlakySignatures flaky_signatures(pairing.pairs);
  for (const CellPair& pair : pairing.pairs) {
    add_metric_rows(pair, builder);
    add_failure_rate_row(pair, flaky_signatures, builder);
    compare_observations(pair, builder);
    compare_programs(pair, builder);
  }
  std::ranges::stable_sort(analysis.test_changes, {}, &TestChange::verdict);
  builder.assign_verdicts();
  report_persistent_failures(pairing, builder);
  if (runs.size() == 1) add_doubts(runs.front(), analysis);
  if (const auto& purpose = runs.back().manifest.purpose) {
    analysis.error_rate_holds = false;
    analysis.notes.push_back(
        fmt::format("{} chose this run's trials by their results, so the stated confidence and false-alarm "
                    "rate do not hold.",
                    *purpose));
  }
  if (std::ranges::any_of(analysis.comparisons, ratio_opposes_medians)) {
    analysis.notes.emplace_back(
        "A ratio is the median over all pairs of trials, not the ratio of the two medians. With noisy "
        "trials, the two can point in opposite directions.");
  }
  add_environment_diffs(runs, pairing.pairs, analysis);
  append_all(analysis.notes, unmet_expectations(runs.back(), options.expectations));
  const auto has_baseline = [](const CellPair& pair) { return pair.baseline.passed_or_failed() > 0; };
  if (runs.size() > 1 && !pairing.pairs.empty() && std::ranges::none_of(pairing.pairs, has_baseline))
    analysis.gaps.emplace_back("no trial of the baseline could run; make the baseline again");
  for (const Run& run : runs) {
    const auto shortfall = run.shortfall();
    auto& lines = &run == &runs.back() ? analysis.gaps : analysis.notes;
    if (shortfall) lines.push_back(fmt::format("{} is incomplete: {}", run.path.string(), *shortfall));
  }
  if (analysis.comparisons.empty() && analysis.findings.empty())
    analysis.gaps.emplace_back(
        "nothing to compare: no cell ran on both sides with the same axes and device model");
  return std::move(analysis);
}

std::optional<Analysis> analysis_of(std::span<const Run> runs, const CompareOptions& options) {
  if (runs.size() == 1 && runs[0].manifest.plan.drivers.size() < 2) return std::nullopt;
  Analysis analysis = compare(runs, options);
  if (analysis.comparisons.empty() && analysis.findings.empty()) return std::nullopt;
  return analysis;
}

}  // namespace clrig
