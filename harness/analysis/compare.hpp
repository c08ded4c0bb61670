// Verdicts on pairs of cells.
#pragma once

#include <array>

#include "harness/analysis/pairing.hpp"

namespace clrig {

inline constexpr double default_margin_percent = 5;
// Of the interval around each ratio.
inline constexpr double interval_confidence = 0.9;
// The chance of any false `better` or `worse` in one whole comparison.
inline constexpr double false_alarm_rate = 0.01;
// A rate whose whole interval lies beyond this factor needs no correction for the number of comparisons.
inline constexpr double gross_factor = 2;
inline constexpr const char* failure_rate_metric = "failure_rate";

enum class Verdict : std::uint8_t { better, worse, same, inconclusive };
constexpr auto names_of(Verdict /*tag*/) {
  return std::array{"better", "worse", "same", "inconclusive"};
}

struct Comparison {
  std::string scenario;
  Axes axes;
  DeviceName device;
  std::string baseline;
  std::string candidate;
  std::string baseline_version;
  std::string candidate_version;
  std::string metric;
  // Medians, or rates of failure.
  std::optional<double> baseline_value;
  std::optional<double> candidate_value;
  // Then the true value may be higher.
  bool baseline_lower_bound = false;
  bool candidate_lower_bound = false;
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
  Verdict verdict = Verdict::inconclusive;
  std::string reason;
  // On either side.
  bool emulated = false;
  bool baseline_emulated = false;
  bool candidate_emulated = false;

  static void fields(auto& self, auto&& field) {
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("device", self.device);
    field("baseline", self.baseline);
    field("candidate", self.candidate);
    field("baseline_version", self.baseline_version);
    field("candidate_version", self.candidate_version);
    field("metric", self.metric);
    field("baseline_value", self.baseline_value);
    field("candidate_value", self.candidate_value);
    field("baseline_lower_bound", self.baseline_lower_bound);
    field("candidate_lower_bound", self.candidate_lower_bound);
    field("ratio", self.ratio);
    field("low", self.low);
    field("high", self.high);
    field("verdict", self.verdict);
    field("reason", self.reason);
    field("emulated", self.emulated);
    field("baseline_emulated", self.baseline_emulated);
    field("candidate_emulated", self.candidate_emulated);
  }
};

struct Analysis {
  double margin_percent = default_margin_percent;
  double confidence = interval_confidence;
  std::vector<Comparison> comparisons;
  // What is wrong with the candidate, besides its `worse` verdicts.
  std::vector<std::string> findings;
  // Why it would prove nothing if there were no finding.
  std::vector<std::string> gaps;
  std::vector<std::string> notes;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] bool has_finding() const { return !findings.empty() || count(Verdict::worse) > 0; }

  static void fields(auto& self, auto&& field) {
    field("margin_percent", self.margin_percent);
    field("confidence", self.confidence);
    field("comparisons", self.comparisons);
    field("findings", self.findings);
    field("gaps", self.gaps);
    field("notes", self.notes);
  }
};

struct CompareOptions {
  std::optional<std::string> baseline;
  double margin_percent = default_margin_percent;
};

// With neither comparisons nor findings, the runs had nothing in common. Throws UsageError.
Analysis compare(const std::vector<Run>& runs, const CompareOptions& options);

}  // namespace clrig
