// Compares a candidate with a baseline, cell by cell, and gives each metric a verdict.
#pragma once

#include <array>

#include "harness/analysis/compare/environment_diff.hpp"
#include "harness/analysis/compare/interim_analysis.hpp"
#include "harness/analysis/compare/pairing.hpp"
#include "harness/analysis/compare/test_changes.hpp"
#include "harness/model/expectations.hpp"
#include "harness/util/errors.hpp"

namespace clrig {

inline constexpr double default_margin_percent = 5;
// The chance of any false `better` or `worse` in one whole comparison.
inline constexpr double default_false_alarm_percent = 1;
inline constexpr const char* failure_rate_metric = "failure_rate";

enum class Verdict : std::uint8_t { better, worse, same, inconclusive };
constexpr auto names_of(Verdict /*tag*/) {
  return std::array{"better", "worse", "same", "inconclusive"};
}

// The verdict on a change that is proved and beyond the margin.
constexpr Verdict verdict_on_change(bool fell, Better better) {
  return fell == (better == Better::higher) ? Verdict::worse : Verdict::better;
}

struct Comparison {
  std::string scenario;
  Axes axes;
  // In a row for a fleet it has no id, and `devices` and `host` are empty.
  DeviceName device;
  // The ids of all the devices that the cell uses.
  std::vector<std::string> devices;
  // The candidate's host.
  std::string host;
  // The number of nodes, in a row for a fleet.
  std::optional<std::size_t> nodes;
  // Whether the candidate's run has other hosts too.
  bool among_hosts = false;
  std::string baseline;
  std::string candidate;
  std::string baseline_version;
  std::string candidate_version;
  std::string metric;
  std::string unit;
  // The comparison's margin, or the metric's tolerance if that is wider.
  double margin_percent = default_margin_percent;
  bool has_tolerance = false;
  // Medians, or rates of failure.
  std::optional<double> baseline_value;
  std::optional<double> candidate_value;
  // If set, the true value may be higher.
  bool baseline_lower_bound = false;
  bool candidate_lower_bound = false;
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
  double confidence = interval_confidence;
  // Between runs: the standard deviation that was allowed for, and the positions of the earlier runs that set
  // the baseline's level.
  std::optional<double> run_noise_percent;
  std::vector<std::size_t> baseline_runs;
  Verdict verdict = Verdict::inconclusive;
  std::string reason;
  // False if it is worse, probably worse, too uncertain to rule out a large change, or fails too often.
  bool cleared = true;
  // Inconclusive, although it looks far worse, or worse by more than chance is likely to make it.
  bool probably_worse = false;
  // Inconclusive because there are too few trials.
  bool open = false;
  // How many more trials a side would probably decide it. Absent if the estimate is too near the margin.
  std::optional<int> more_trials;
  // The reason in the expectations that cover all the candidate's failures. Such a row fails no gate.
  std::optional<std::string> expected;
  // Whether either side is emulated.
  bool emulated = false;
  bool baseline_emulated = false;
  bool candidate_emulated = false;

  // "cpu", "cpu at node7", or "H100 in 40 nodes".
  [[nodiscard]] std::string place() const;
  // "contention workload=fma processes=4 on cpu".
  [[nodiscard]] std::string title() const;
  // Whether this is a failure rate of zero on both sides, which is not worth listing or counting.
  [[nodiscard]] bool never_failed() const {
    return metric == failure_rate_metric && baseline_value == 0 && candidate_value == 0;
  }
  // The same, or a metric that stayed within its tolerance.
  [[nodiscard]] bool is_uneventful() const {
    return never_failed() || (has_tolerance && verdict == Verdict::same);
  }
  [[nodiscard]] bool is_unexpectedly(Verdict wanted) const { return verdict == wanted && !expected; }

  static void fields(auto& self, auto&& field) {
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("device", self.device);
    field("devices", self.devices);
    field("host", self.host);
    field("nodes", self.nodes);
    field("baseline", self.baseline);
    field("candidate", self.candidate);
    field("baseline_version", self.baseline_version);
    field("candidate_version", self.candidate_version);
    field("metric", self.metric);
    field("unit", self.unit);
    field("margin_percent", self.margin_percent);
    field("baseline_value", self.baseline_value);
    field("candidate_value", self.candidate_value);
    field("baseline_lower_bound", self.baseline_lower_bound);
    field("candidate_lower_bound", self.candidate_lower_bound);
    field("ratio", self.ratio);
    field("low", self.low);
    field("high", self.high);
    field("confidence", self.confidence);
    field("run_noise_percent", self.run_noise_percent);
    field("baseline_runs", self.baseline_runs);
    field("verdict", self.verdict);
    field("cleared", self.cleared);
    field("reason", self.reason);
    field("probably_worse", self.probably_worse);
    field("open", self.open);
    field("more_trials", self.more_trials);
    field("expected", self.expected);
    field("emulated", self.emulated);
    field("baseline_emulated", self.baseline_emulated);
    field("candidate_emulated", self.candidate_emulated);
  }
};

struct Analysis {
  double margin_percent = default_margin_percent;
  double confidence = interval_confidence;
  double false_alarm_percent = default_false_alarm_percent;
  // True if a run is compared with earlier runs, and false for the drivers of one run.
  bool between_runs = false;
  // Whether the stated false-alarm rate is valid. If not, a note says why.
  bool error_rate_holds = true;
  std::vector<Comparison> comparisons;
  // The worst first.
  std::vector<TestChange> test_changes;
  // What else differs between the sides. Each also has a sentence in `notes`.
  std::vector<EnvironmentDiff> differences;
  // What is wrong with the candidate, besides its `worse` verdicts.
  std::vector<std::string> findings;
  // What was not tested. Any gap prevents a pass.
  std::vector<std::string> gaps;
  // Why the kernels of a program without a check are neither cleared nor at fault.
  std::vector<std::string> doubts;
  std::vector<std::string> notes;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] bool has_unexpected(Verdict verdict) const;
  [[nodiscard]] bool has_finding() const { return !findings.empty() || has_unexpected(Verdict::worse); }
  // The number of rows that are neither worse nor cleared, and of doubts.
  [[nodiscard]] std::size_t undecided() const;
  // What every command that compares exits with.
  [[nodiscard]] Exit status(bool fail_on_inconclusive = false) const;
  // "1 worse, 0 better, 3 same, 0 inconclusive, at a margin of 5%."
  [[nodiscard]] std::string totals() const;

  static void fields(auto& self, auto&& field) {
    field("margin_percent", self.margin_percent);
    field("confidence", self.confidence);
    field("false_alarm_percent", self.false_alarm_percent);
    field("error_rate_holds", self.error_rate_holds);
    field("comparisons", self.comparisons);
    field("test_changes", self.test_changes);
    field("differences", self.differences);
    field("findings", self.findings);
    field("gaps", self.gaps);
    field("doubts", self.doubts);
    field("notes", self.notes);
  }
};

struct CompareOptions {
  std::optional<std::string> baseline;
  double margin_percent = default_margin_percent;
  double false_alarm_percent = default_false_alarm_percent;
  Expectations expectations;
  // At most this many earlier runs set the baseline's level. Adding later ones would let a slow
  // drift move it.
  std::size_t level_runs = 5;
};

// A result with neither comparisons nor findings means that the runs had nothing in common. Throws
// UsageError.
Analysis compare(std::span<const Run> runs, const CompareOptions& options);

// Absent if the runs have nothing to compare.
std::optional<Analysis> analysis_of(std::span<const Run> runs, const CompareOptions& options);

}  // namespace clrig
