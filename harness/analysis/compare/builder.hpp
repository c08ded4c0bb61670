// A comparison under way. Rows are entered one by one, and judged once all their p-values are known.
#pragma once

#include <functional>

#include "harness/analysis/compare/compare.hpp"

namespace clrig {

// A change by this factor stands out from all but the wildest noise.
inline constexpr double gross_factor = 2;
// Whether the values differ by that much among themselves.
bool is_noisy(const std::vector<double>& values);

struct PendingTest {
  double p = 1;
  // The least that samples of its sizes can give.
  double least_p = 0;
  // What a significant result means; absent if the difference is within the margin.
  std::optional<Verdict> if_significant;
  // Such rows share an error rate of their own, so that they cost the others no power.
  bool has_tolerance = false;
  // The rest keep a row that stays inconclusive from being cleared. Its estimate is far worse, which always
  // counts if `is_far_decisive`, and otherwise only where the trials are too few for a proof.
  bool is_far = false;
  bool is_far_decisive = true;
  // One-sided, of a change for the worse. It assumes normal noise, and so proves nothing.
  double p_if_normal = 1;
  // Its trials do not rule out a large change.
  bool too_wide = false;
  // The whole interval is beyond the gross factor, or the candidate now fails every trial.
  bool gross = false;
  // Noise could do as much: one side's own trials differ by that factor, or the baseline fails too.
  bool noisy = false;
  // Whether that many trials a side, with the present estimate, would probably settle it at that level and
  // confidence. Empty if trials are not what it lacks.
  std::function<bool(int trials, double level, double confidence)> settled_by;
  // If it is the noise between runs that stands in the way: the least factor that is significant at a level.
  std::function<double(double level)> least_factor;
};

class ComparisonBuilder {
 public:
  ComparisonBuilder(std::span<const Run> runs, const CompareOptions& options,
                    const std::vector<CellPair>& pairs);

  [[nodiscard]] std::span<const Run> runs() const { return runs_; }
  [[nodiscard]] const Expectations& expectations() const { return options_->expectations; }
  [[nodiscard]] std::size_t level_runs() const { return options_->level_runs; }
  [[nodiscard]] double margin() const { return analysis_.margin_percent / 100; }
  [[nodiscard]] InterimAnalysis interim_analysis_of(const CellPair& pair) const;
  // The spread of the candidate's trials in the median cell on that device. A few trials may agree by luck.
  double usual_spread(const CellPair& pair, const Metric& metric);
  Analysis& analysis() { return analysis_; }

  // With no figures or verdict yet.
  [[nodiscard]] Comparison row_for(const CellPair& pair, const std::string& metric) const;
  [[nodiscard]] std::string title_of(const CellPair& pair) const { return row_for(pair, "").title(); }
  void add_row(Comparison row) { analysis_.comparisons.push_back(std::move(row)); }
  void add_row(Comparison row, const CellPair& pair, PendingTest test);

  // Gives the rows that have a test their verdicts.
  void assign_verdicts();

 private:
  struct Entry {
    std::size_t row = 0;
    PendingTest test;
    InterimAnalysis interim;
    int trials = 0;
  };

  [[nodiscard]] InterimAnalysis interim_analysis_with(int trials, const Plan& plan) const;
  void assign_verdicts(const std::vector<Entry>& family);
  void explain_inconclusive(const Entry& entry, std::size_t family_size);

  std::span<const Run> runs_;
  const CompareOptions* options_;
  // Whether the last run has cells with trials beyond the plan's.
  bool has_added_trials_;
  bool several_hosts_;
  Analysis analysis_;
  std::vector<Entry> entries_;
  std::vector<Entry> entries_with_tolerance_;
  // By host and device, and then by metric too.
  std::map<std::pair<std::string, std::string>, std::vector<const CellTrials*>> candidates_;
  std::map<std::tuple<std::string, std::string, std::string>, double> usual_spreads_;
};

// Speed, latency and ceilings.
void add_metric_rows(const CellPair& pair, ComparisonBuilder& builder);

// The signatures that are expected in every trial of the cell that has them.
std::vector<std::string> known_signatures(const CellTrials& cell, const Expectations& expectations);

// For a pair that pools a fleet. Each node's ratio is one observation.
void judge_over_fleet(const CellPair& fleet, const Metric& metric, Comparison row,
                      ComparisonBuilder& builder);
// The few nodes on which the candidate fails or cannot run, which a fleet's rate would drown.
void report_broken_nodes(const CellPair& fleet, ComparisonBuilder& builder);

// A signature that a baseline shows now and then on a device may turn up in any cell there by chance. So it
// is judged by how often it strikes in all those cells together, leaving out any that always fail.
class FlakySignatures {
 public:
  explicit FlakySignatures(const std::vector<CellPair>& pairs);
  // For each of the pair's candidate's signatures, the p of the candidate having it no more often than the
  // baseline. Absent if it is no such signature, or strikes this cell more often than chance would have it.
  [[nodiscard]] std::map<std::string, double> p_values(const CellPair& pair) const;
  // A p so low that no cell of the comparison is likely to have it by chance.
  [[nodiscard]] double beyond_chance() const { return beyond_chance_; }

 private:
  // Of one side, over the cells in which both sides pass.
  struct Tally {
    std::size_t trials = 0;
    std::map<std::string, std::size_t> signatures;
  };

  double beyond_chance_;
  // The baseline's and the candidate's.
  std::map<std::string, std::pair<Tally, Tally>> by_device_;
};

// The candidates' failures that clear nothing even if they are no worse than before. Call it after settle().
void report_persistent_failures(const Pairing& pairing, ComparisonBuilder& builder);

void add_failure_rate_row(const CellPair& pair, const FlakySignatures& flaky_signatures,
                          ComparisonBuilder& builder);

}  // namespace clrig
