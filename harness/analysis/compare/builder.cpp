#include "harness/analysis/compare/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// The number of trials needed is not estimated beyond this multiple of the present number.
constexpr int most_times_the_trials = 100;

// The error share of each interim analysis between runs. It can be large, since all of a cell's analyses see
// the same noise between runs and so differ little.
constexpr double share_between_runs = 0.5;

std::string versions_of(const CellTrials& cell) {
  std::vector<std::string> versions;
  for (const Trial* trial : cell.trials) add_once(versions, trial->driver.version);
  return join(versions);
}

// `factor` is the least ratio that could be proven.
std::string run_noise_reason(const Comparison& row, double factor) {
  const bool fell = row.ratio.value_or(1) < 1;
  return fmt::format("with {:.1f}% allowed for noise between runs, a {} of under {:.0f}% cannot be proven",
                     row.run_noise_percent.value_or(0), fell ? "drop" : "rise",
                     100 * (fell ? 1 - (1 / factor) : factor - 1));
}

}  // namespace

ComparisonBuilder::ComparisonBuilder(std::span<const Run> runs, const CompareOptions& options,
                                     const std::vector<CellPair>& pairs)
    : runs_(runs),
      options_(&options),
      has_added_trials_(std::ranges::any_of(runs.back().manifest.cells,
                                            [](const Cell& cell) { return cell.trials.has_value(); })),
      several_hosts_(count_hosts(runs.last(1)) > 1),
      analysis_{.margin_percent = options.margin_percent,
                .false_alarm_percent = options.false_alarm_percent} {
  for (const CellPair& pair : pairs) {
    const Trial& trial = pair.candidate.first();
    if (pair.nodes.empty()) candidates_[{trial.host, trial.device.id}].push_back(&pair.candidate);
  }
}

double ComparisonBuilder::usual_spread(const CellPair& pair, const Metric& metric) {
  const Trial& trial = pair.candidate.first();
  const auto [usual, is_new] = usual_spreads_.try_emplace({trial.host, trial.device.id, metric.name});
  if (!is_new) return usual->second;
  std::vector<double> spreads;
  for (const CellTrials* cell : candidates_[{trial.host, trial.device.id}]) {
    const auto values = cell->values(metric.name);
    if (values.size() > 1 && std::ranges::min(values) > 0) spreads.push_back(spread_within({values}));
  }
  if (!spreads.empty()) usual->second = median(std::move(spreads));
  return usual->second;
}

InterimAnalysis ComparisonBuilder::interim_analysis_with(int trials, const Plan& plan) const {
  return runs_.size() > 1 && plan.more_trials ? InterimAnalysis{share_between_runs}
                                              : clrig::interim_analysis_with(trials, plan);
}

InterimAnalysis ComparisonBuilder::interim_analysis_of(const CellPair& pair) const {
  const CellTrials& cell = pair.nodes.empty() ? pair.candidate : pair.nodes[0][0].candidate;
  return interim_analysis_with(has_added_trials_ ? static_cast<int>(cell.trials.size()) : 1,
                               runs_.back().manifest.plan);
}

Comparison ComparisonBuilder::row_for(const CellPair& pair, const std::string& metric) const {
  const Trial& trial = pair.candidate.first();
  Comparison row{.scenario = trial.scenario,
                 .axes = trial.axes,
                 .device = trial.device,
                 .baseline = pair.baseline.first().driver.name,
                 .candidate = trial.driver.name,
                 .baseline_version = versions_of(pair.baseline),
                 .candidate_version = versions_of(pair.candidate),
                 .metric = metric,
                 .margin_percent = analysis_.margin_percent,
                 .emulated = pair.baseline.is_emulated() || pair.candidate.is_emulated(),
                 .baseline_emulated = pair.baseline.is_emulated(),
                 .candidate_emulated = pair.candidate.is_emulated()};
  if (pair.nodes.empty()) {
    row.devices = device_ids_of(trial);
    row.host = trial.host;
    row.among_hosts = several_hosts_;
    return row;
  }
  std::set<std::string_view> hosts;
  for (const CellPair& device : std::views::join(pair.nodes)) hosts.insert(device.candidate.first().host);
  row.device = {.model = pair.candidate.models()};
  row.nodes = hosts.size();
  return row;
}

void ComparisonBuilder::add_row(Comparison row, const CellPair& pair, PendingTest test) {
  // Trials are not added to a whole fleet.
  if (!pair.nodes.empty()) test.settled_by = nullptr;
  auto& family = test.has_tolerance ? entries_with_tolerance_ : entries_;
  family.push_back({analysis_.comparisons.size(), std::move(test), interim_analysis_of(pair),
                    static_cast<int>(pair.candidate.trials.size())});
  add_row(std::move(row));
}

void ComparisonBuilder::explain_inconclusive(const TestedRow& entry, std::size_t family_size) {
  Comparison& row = analysis_.comparisons[entry.row];
  const PendingTest& test = entry.test;
  const double level = analysis_.false_alarm_percent / 100 / static_cast<double>(family_size);
  const bool too_few = test.least_p > level * entry.interim.share;
  // Among many rows some look worse by chance, so this level is divided by their number. It uses the default
  // error rate, since a stricter one from the user would clear more rows.
  const double suspicion = default_false_alarm_percent / 100 / static_cast<double>(family_size);
  row.probably_worse = (test.is_far && (test.is_far_decisive || too_few)) ||
                       (test.if_significant == Verdict::worse && test.p_if_normal <= suspicion);
  row.cleared = row.expected || (row.cleared && !row.probably_worse && !test.too_wide);
  if (too_few && row.reason.empty()) {
    row.reason = "too few trials";
    if (!test.has_tolerance) {
      add_once(
          analysis_.notes,
          fmt::format("Too few trials to prove a change: judging {} needs at least {} trials on each side.",
                      counted(family_size, "ratio"),
                      trials_to_reach(level * clrig::interim_analysis_with(1, {}).share)));
    }
  } else if (row.reason.empty()) {
    row.reason =
        test.if_significant ? "beyond the margin, but not significant" : "not shown to be within the margin";
    // The noise between runs explains only a change that is within its reach.
    const double factor = test.least_factor ? test.least_factor(level * entry.interim.share) : 0;
    if (const double ratio = row.ratio.value_or(1); std::max(ratio, 1 / ratio) <= factor)
      row.reason = run_noise_reason(row, factor);
  }
  if (!test.settled_by) return;
  row.open = true;
  const Plan& planned = runs_.back().manifest.plan;
  const Plan plan{.trials = has_added_trials_ ? planned.trials : entry.trials,
                  .more_trials = planned.more_trials};
  for (int trials = entry.trials; trials < most_times_the_trials * entry.trials && !row.more_trials;) {
    // Steps of at least a sixth keep the search short when there are many interim analyses.
    for (const int least = trials + (trials / 6); trials <= least;)
      trials = trials_at_next_analysis(trials, plan);
    const InterimAnalysis later = interim_analysis_with(trials, plan);
    if (test.settled_by(trials, level * later.share, later.confidence))
      row.more_trials = trials - entry.trials;
  }
}

void ComparisonBuilder::assign_verdicts(const std::vector<TestedRow>& family) {
  const double error_rate = analysis_.false_alarm_percent / 100;
  const auto p_values =
      map_to_vector(family, [](const TestedRow& entry) { return entry.test.p / entry.interim.share; });
  const auto passed = significant(p_values, error_rate);
  // Only noisy rows can show a gross change by chance, so only they share the error rate for that.
  const auto noisy = std::ranges::count_if(family, [](const TestedRow& entry) { return entry.test.noisy; });
  const double gross_level = error_rate / static_cast<double>(std::max<std::ptrdiff_t>(noisy, 1));

  for (std::size_t i = 0; i < family.size(); ++i) {
    const PendingTest& test = family[i].test;
    Comparison& row = analysis_.comparisons[family[i].row];
    const bool shown = passed[i] || (test.gross && p_values[i] <= gross_level);
    if (shown && test.if_significant) row.verdict = *test.if_significant;
    if (row.verdict == Verdict::inconclusive) explain_inconclusive(family[i], family.size());
  }
}

void ComparisonBuilder::assign_verdicts() {
  assign_verdicts(entries_);
  assign_verdicts(entries_with_tolerance_);
  for (Comparison& row : analysis_.comparisons) {
    if (row.is_unexpectedly(Verdict::worse)) row.cleared = false;
  }
}

}  // namespace clrig
