#include "harness/analysis/docket.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/hosts.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// An estimate of the trials needed is not worth giving beyond this.
constexpr int most_looks_ahead = 100;

std::string versions_of(const CellTrials& cell) {
  std::vector<std::string> versions;
  for (const Trial* trial : cell.trials) add_once(versions, trial->driver.version);
  return join(versions);
}

}  // namespace

Docket::Docket(std::span<const Run> runs, const CompareOptions& options)
    : runs_(runs),
      expectations_(&options.expectations),
      topped_up_(std::ranges::any_of(runs.back().manifest.cells,
                                     [](const Cell& cell) { return cell.trials.has_value(); })),
      several_hosts_(count_hosts(runs.last(1)) > 1),
      analysis_{.margin_percent = options.margin_percent,
                .false_alarm_percent = options.false_alarm_percent} {}

Look Docket::look_at(const CellPair& pair) const {
  const int planned = std::max(runs_.back().manifest.plan.trials, 1);
  const CellTrials& cell = pair.nodes.empty() ? pair.candidate : pair.nodes[0][0].candidate;
  return {topped_up_ ? (static_cast<int>(cell.trials.size()) + planned - 1) / planned : 1};
}

Comparison Docket::row_for(const CellPair& pair, const std::string& metric) const {
  const Trial& trial = pair.candidate.first();
  const bool before = std::ranges::any_of(pair.baseline.trials, &Trial::emulated);
  const bool after = std::ranges::any_of(pair.candidate.trials, &Trial::emulated);
  Comparison row{.scenario = trial.scenario,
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
  if (pair.nodes.empty()) {
    for (const auto& device : trial.devices) row.devices.push_back(device.name.id);
    row.host = trial.host;
    row.among_hosts = several_hosts_;
    return row;
  }
  std::set<std::string_view> hosts;
  for (const auto& node : pair.nodes) {
    for (const CellPair& device : node) hosts.insert(device.candidate.first().host);
  }
  row.device = {.model = pair.candidate.models()};
  row.nodes = hosts.size();
  return row;
}

void Docket::enter(Comparison row, const CellPair& pair, Test test) {
  // Trials are not added to a whole fleet.
  if (!pair.nodes.empty()) test.settled_by = nullptr;
  entries_.push_back({analysis_.comparisons.size(), std::move(test), look_at(pair),
                      static_cast<int>(pair.candidate.trials.size())});
  enter(std::move(row));
}

void Docket::leave_open(const Entry& entry, double level) {
  Comparison& row = analysis_.comparisons[entry.row];
  const Test& test = entry.test;
  if (test.least_p > level * entry.look.share() && row.reason.empty()) {
    row.reason = "too few trials";
    add_once(analysis_.notes,
             fmt::format("Too few trials to be sure of finding a change: with {} to judge, that takes at "
                         "least {} a side.",
                         counted(entries_.size(), "ratio"), trials_to_reach(level * Look{}.share())));
  } else if (test.least_factor) {
    row.reason = fmt::format(
        "these baseline runs, which scatter by {:.1f}%, can prove only a change by a factor of {:.2f}",
        row.run_noise_percent.value_or(0), test.least_factor(level * entry.look.share()));
  } else if (row.reason.empty()) {
    row.reason =
        test.if_significant ? "beyond the margin, but not significant" : "not shown to be within the margin";
  }
  const double margin = this->margin();
  row.probably_worse =
      test.if_significant == Verdict::worse && row.low && (row.high < 1 - margin || row.low > 1 + margin);
  if (!test.settled_by) return;
  row.open = true;
  const int step = std::max(1, entry.trials / entry.look.number);
  for (int more = 1; more <= most_looks_ahead && !row.more_trials; more += 1 + (more / 5)) {
    const Look later{entry.look.number + more};
    if (test.settled_by(entry.trials + (more * step), level * later.share(), later.confidence()))
      row.more_trials = more * step;
  }
}

void Docket::settle() {
  const double error_rate = analysis_.false_alarm_percent / 100;
  std::vector<double> p_values;
  p_values.reserve(entries_.size());
  for (const Entry& entry : entries_) p_values.push_back(entry.test.p / entry.look.share());
  const auto passed = significant(p_values, error_rate);
  // Noise can fake a gross change only where it is wild, so only those ratios need share the error rate.
  const auto wild = std::ranges::count_if(entries_, [](const Entry& entry) { return entry.test.wild; });
  const double gross_level = error_rate / static_cast<double>(std::max<std::ptrdiff_t>(wild, 1));

  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Test& test = entries_[i].test;
    Comparison& row = analysis_.comparisons[entries_[i].row];
    const bool shown = passed[i] || (test.gross && p_values[i] <= gross_level);
    if (shown && test.if_significant) row.verdict = *test.if_significant;
    if (row.verdict == Verdict::inconclusive)
      leave_open(entries_[i], error_rate / static_cast<double>(entries_.size()));
  }
}

}  // namespace clrig
