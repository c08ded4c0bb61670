// Tests whether a candidate driver fixes the faults of a broken one.
#pragma once

#include <set>

#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/model/expectations.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

inline constexpr double fix_confidence = 0.99;
// With this many trials, a fault that occurs in one trial of five is missed once in 800 times.
inline constexpr int default_patience = 30;
// It takes 90 passes to rule out this failure rate.
inline constexpr double default_max_rate = 0.05;

enum class FixStatus : std::uint8_t { fixed, still_failing, not_reproduced, inconclusive };
constexpr auto names_of(FixStatus /*tag*/) {
  return std::array{"fixed", "still-failing", "not-reproduced", "inconclusive"};
}

// One signature in one cell.
struct FaultStatus {
  TestedCell cell;
  std::string signature;
  std::string message;
  FixStatus verdict = FixStatus::inconclusive;
  std::string reason;
  // The broken driver's failures with this signature.
  Count broken{};
  // The candidate's failures with any signature that is not expected.
  Count candidate{};
  // The chance that a driver with the fault would have done as well.
  std::optional<double> p;
  // The upper confidence bound on the candidate's failure rate.
  std::optional<double> upper_bound;

  static void fields(auto& self, auto&& field) {
    TestedCell::fields(self.cell, field);
    field("signature", self.signature);
    field("message", self.message);
    field("verdict", self.verdict);
    field("reason", self.reason);
    field("broken", self.broken);
    field("fixed", self.candidate);
    field("p", self.p);
    field("upper_bound", self.upper_bound);
  }
};

struct Verification {
  FixStatus verdict = FixStatus::inconclusive;
  std::string reason;
  double confidence = fix_confidence;
  // The highest upper bound of any fault, if all are fixed.
  std::optional<double> upper_bound;
  Identity broken;
  Identity candidate;
  bool emulated = false;
  std::vector<FaultStatus> faults;
  // What was asked for and could not be tried. With any, the verdict is not `fixed`.
  std::vector<std::string> not_tested;
  std::vector<std::string> notes;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict);
    field("reason", self.reason);
    field("confidence", self.confidence);
    field("upper_bound", self.upper_bound);
    field("broken", self.broken);
    field("fixed", self.candidate);
    field("emulated", self.emulated);
    field("faults", self.faults);
    field("not_tested", self.not_tested);
    field("notes", self.notes);
  }
};

struct VerifyOptions {
  // The trials that each cell gets on the broken driver, unless it fails sooner.
  int trials = 10;
  // The same limit, for as long as no cell has failed.
  int patience = default_patience;
  // Only faults whose signature starts with this are sought.
  std::string signature;
  // The upper bound on the candidate's failure rate must fall below this.
  double max_rate = default_max_rate;
  // The cells in which nothing checks what the candidate computes.
  std::set<std::size_t> unchecked;
  // What the caller already knows cannot be tried.
  std::vector<std::string> not_tested;
  // The candidate's other failures that do not count against it.
  Expectations expectations;
  // How many candidates may be tried, which share the chance of a wrong verdict.
  std::size_t candidates = 1;
  std::uint32_t seed = 0;
};

Verification verify(TrialSource& broken, TrialSource& candidate, const std::vector<TestedCell>& cells,
                    const VerifyOptions& options);

}  // namespace clrig
