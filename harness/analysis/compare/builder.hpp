// Builds a comparison: rows are added one by one, and get their verdicts once all p-values are known.
#pragma once

#include <functional>

#include "harness/analysis/compare/compare.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

// A change by this factor is called gross: only extreme noise could produce it.
inline constexpr double gross_factor = 2;
// Whether the values differ among themselves by the gross factor.
bool is_noisy(const std::vector<double>& values);

inline bool is_within(const std::optional<Interval>& interval, double margin) {
  return interval && interval->low >= 1 - margin && interval->high <= 1 + margin;
}

struct PendingTest {
  double p = 1;
  // The least p that samples of these sizes can give.
  double least_p = 0;
  // What a significant result means; absent if the difference is within the margin.
  std::optional<Verdict> if_significant;
  // Rows with a tolerance share a separate error rate, so that they do not cost the other rows power.
  bool has_tolerance = false;
  // The next four decide whether an inconclusive row is cleared. `is_far` means that the estimate is far
  // worse. That always counts if `is_far_decisive`, and otherwise only if the trials are too few for a proof.
  bool is_far = false;
  bool is_far_decisive = true;
  // The one-sided p of a change for the worse, assuming normal noise. It can raise a doubt, but
  // proves nothing.
  double p_if_normal = 1;
  // The trials do not rule out a large change.
  bool too_wide = false;
  // The whole interval is beyond the gross factor, or the candidate now fails every trial.
  bool gross = false;
  // Noise alone could be gross: one side's own trials differ by that factor, or the baseline fails too.
  bool noisy = false;
  // Predicts whether that many trials a side would decide the row, at that significance level and confidence.
  // Empty if more trials would not help.
  std::function<bool(int trials, double level, double confidence)> settled_by;
  // Set if noise between runs is what prevents a verdict. Gives the least factor that is
  // significant at a level.
  std::function<double(double level)> least_factor;
};

class ComparisonBuilder {
 public:
  ComparisonBuilder(std::span<const Run> runs, const CompareOptions& options,
                    const std::vector<CellPair>& pairs);

  [[nodiscard]] std::span<const Run> runs() const { return runs_; }
  [[nodiscard]] const CompareOptions& options() const { return *options_; }
  [[nodiscard]] const Expectations& expectations() const { return options_->expectations; }
  [[nodiscard]] double margin() const { return analysis_.margin_percent / 100; }
  [[nodiscard]] InterimAnalysis interim_analysis_of(const CellPair& pair) const;
  // The median spread of the candidate's cells on that device, since one cell's few trials may agree by luck.
  double usual_spread(const CellPair& pair, const Metric& metric);
  Analysis& analysis() { return analysis_; }

  // A row with no figures or verdict yet.
  [[nodiscard]] Comparison row_for(const CellPair& pair, const std::string& metric) const;
  [[nodiscard]] std::string title_of(const CellPair& pair) const { return row_for(pair, "").title(); }
  void add_row(Comparison row) { analysis_.comparisons.push_back(std::move(row)); }
  void add_row(Comparison row, const CellPair& pair, PendingTest test);

  // Gives a verdict to each row that was added with a test.
  void assign_verdicts();

 private:
  struct TestedRow {
    std::size_t row = 0;
    PendingTest test;
    InterimAnalysis interim;
    int trials = 0;
  };

  [[nodiscard]] InterimAnalysis interim_analysis_with(int trials, const Plan& plan) const;
  void assign_verdicts(const std::vector<TestedRow>& family);
  void explain_inconclusive(const TestedRow& entry, std::size_t family_size);

  std::span<const Run> runs_;
  const CompareOptions* options_;
  // Whether the last run has cells with trials beyond the plan's.
  bool has_added_trials_;
  bool several_hosts_;
  Analysis analysis_;
  std::vector<TestedRow> entries_;
  std::vector<TestedRow> entries_with_tolerance_;
  // Keyed by host and device, and the second map by metric too.
  std::map<std::pair<std::string, std::string>, std::vector<const CellTrials*>> candidates_;
  std::map<std::tuple<std::string, std::string, std::string>, double> usual_spreads_;
};

// Adds a row for each judged metric, such as speed, latency and ceilings.
void add_metric_rows(const CellPair& pair, ComparisonBuilder& builder);

// Adds the tests of the user's suite that changed, and findings for those that fail.
void compare_programs(const CellPair& pair, ComparisonBuilder& builder);

// The signatures whose every occurrence in the cell is a known failure.
std::vector<std::string> known_signatures(const CellTrials& cell, const Expectations& expectations);

// Judges a metric for a pair that pools a fleet. Each node's ratio is one observation.
void judge_over_fleet(const CellPair& fleet, const Metric& metric, Comparison row,
                      ComparisonBuilder& builder);
// Reports single nodes on which the candidate fails or cannot run, which the fleet's overall rate would hide.
void report_broken_nodes(const CellPair& fleet, ComparisonBuilder& builder);

// A failure that the baseline has now and then on a device may turn up in any cell there by chance. So it is
// judged by its rate over all of the device's cells together, except those that always fail.
class FlakySignatures {
 public:
  explicit FlakySignatures(const std::vector<CellPair>& pairs);
  // For each flaky signature of the pair's candidate, the p that it is no more frequent than in the baseline.
  // A signature is left out if the baseline lacks it, or if this cell has it more often than chance explains.
  [[nodiscard]] std::map<std::string, double> p_values(const CellPair& pair) const;
  // A p so low that no cell of the comparison is likely to have it by chance.
  [[nodiscard]] double beyond_chance() const { return beyond_chance_; }

 private:
  // One side's counts, over the cells in which both sides have a pass.
  struct Tally {
    std::size_t trials = 0;
    std::map<std::string, std::size_t> signatures;
  };

  double beyond_chance_;
  // The baseline's and the candidate's.
  std::map<std::string, std::pair<Tally, Tally>> by_device_;
};

// Reports the candidate's failures that matter even if the baseline has them too. Call after
// assign_verdicts().
void report_persistent_failures(const Pairing& pairing, ComparisonBuilder& builder);

void add_failure_rate_row(const CellPair& pair, const FlakySignatures& flaky_signatures,
                          ComparisonBuilder& builder);

}  // namespace clrig
