// Compares two versions' figures for `bisect`, using the analysis behind `compare`.
#pragma once

#include <random>

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/sequential/trial_source.hpp"

namespace clrig {

// Live trials are judged after each batch, up to this many times, with the error rate split between them.
inline constexpr int most_batches = 3;

struct MetricSettings {
  // Provides the metrics' declarations.
  const Manifest* manifest = nullptr;
  double margin_percent = default_margin_percent;
  // The number of trials in a batch.
  int trials = 10;

  // A metric's declaration. One that the manifest lacks has no tolerance.
  [[nodiscard]] Metric metric(const std::string& name) const;
};

// Figures from separate runs differ by more than their trials show, which a comparison must allow for.
inline bool are_separate_runs(const TrialSource& older, const TrialSource& newer) {
  return older.identity().run != newer.identity().run;
}

// The rows for the judged metrics, with `false_alarm_percent` for them all.
std::vector<Comparison> compare_metrics(const CellTrials& older, const CellTrials& newer, bool separate_runs,
                                        const MetricSettings& settings, double false_alarm_percent);

// One metric's row, from new interleaved batches until `suffices` holds, or from all stored trials. Absent if
// the two versions give no ratio.
std::optional<Comparison> measure(TrialSource& older, TrialSource& newer, std::size_t cell_index,
                                  const std::string& metric, const MetricSettings& settings,
                                  std::mt19937_64& random,
                                  const std::function<bool(const Comparison&)>& suffices);

}  // namespace clrig
