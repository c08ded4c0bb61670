// Whether a driver fixes another's faults.
#pragma once

#include <set>

#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/model/expectations.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

inline constexpr double fix_confidence = 0.99;
// A fault that strikes one trial in five is missed once in 800 times.
inline constexpr int default_patience = 30;
// It takes 90 passes to rule this out.
inline constexpr double default_max_rate = 0.05;

enum class FixStatus : std::uint8_t { fixed, still_failing, not_reproduced, inconclusive };
constexpr auto names_of(FixStatus /*tag*/) {
  return std::array{"fixed", "still-failing", "not-reproduced", "inconclusive"};
}

// One signature in one cell.
struct FaultStatus {
  TestedCell subject;
  std::string signature;
  std::string message;
  FixStatus verdict = FixStatus::inconclusive;
  std::string reason;
  // With that signature.
  Count broken{};
  // With any that is not expected.
  Count candidate{};
  // That a driver with the fault would have done as well.
  std::optional<double> p;
  // On the candidate's rate of failure.
  std::optional<double> upper_bound;

  static void fields(auto& self, auto&& field) {
    TestedCell::fields(self.subject, field);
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
  // The highest of the faults', if they are fixed.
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
  // That each subject gets on the broken driver, unless it fails sooner.
  int trials = 10;
  // The same, for as long as none has failed.
  int patience = default_patience;
  // The start of those that matter.
  std::string signature;
  // That the upper bound must come under.
  double max_rate = default_max_rate;
  // The subjects in which nothing checks what the candidate computes.
  std::set<std::size_t> unchecked;
  // What the caller already knows cannot be tried.
  std::vector<std::string> not_tested;
  // The candidate's other failures that do not count against it.
  Expectations expectations;
  std::uint32_t seed = 0;
};

Verification verify(TrialSource& broken, TrialSource& candidate, const std::vector<TestedCell>& subjects,
                    const VerifyOptions& options);

}  // namespace clrig
