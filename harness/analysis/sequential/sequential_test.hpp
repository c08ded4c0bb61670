// A sequential test of whether a fault that one version has is gone from another. See docs/method.md.
#pragma once

#include <random>

#include "harness/analysis/sequential/trial_source.hpp"

namespace clrig {

// A version that has not passed once in this many trials is taken to be unable to run the cell.
inline constexpr std::size_t trials_to_pass = 5;

struct SequentialOptions {
  // The highest allowed chance of clearing a version that has the fault as often as the faulty one.
  double level = 0.01;
  // A number of trials in which a fault should show. The test gives up after many times as many.
  int patience = 0;
  // How many cells the fault could have been picked from.
  std::size_t cells = 1;
  // The other version needs this many passes, however low the p-value is.
  std::size_t least_passes = 1;
  // Whether a failure with another signature ends the test. If not, or if this is empty, the trial
  // is ignored.
  std::function<bool(const Trial&)> disqualifies;
};

enum class FaultState : std::uint8_t { gone, present, replaced, unproven };

struct FaultVerdict {
  FaultState fault = FaultState::unproven;
  // The p-value: the chance that a version with the fault would have done as well. Absent once it has failed.
  std::optional<double> chance;
  // The other version's failure that ended the test.
  const Trial* failure = nullptr;
  // Why the verdict is `unproven`.
  std::string stop_reason;
};

class SequentialTest {
 public:
  // `random` decides who goes first in each round.
  SequentialTest(TrialSource& faulty, TrialSource& other, std::size_t cell_index,
                 SequentialOptions test_options, std::mt19937_64& random);

  // Draws trials until there is a verdict. A second signature reuses the trials, and draws more if need be.
  FaultVerdict decide(const std::string& signature);
  // Draws no further trials.
  [[nodiscard]] FaultVerdict verdict_so_far(const std::string& signature) const;

 private:
  [[nodiscard]] double p_value(const std::string& signature) const;
  // Returns why no round could be run, or empty if one was.
  std::string run_round(bool needs_faulty);

  TrialSource* faulty_;
  TrialSource* other_;
  std::size_t cell_index_;
  SequentialOptions test_options_;
  std::mt19937_64* random_;
  std::size_t rounds_ = 0;
  // Why there can be no further round.
  std::string stop_reason_;
  // The faulty version's trials that count. Those in which the fault was found do not, since they were
  // selected for failing.
  CellTrials evidence_;
};

// Draws a trial of each source in random order, so that drift and after-effects fall on both alike. The
// second is not drawn if the first has no more.
std::pair<const Trial*, const Trial*> draw_both(TrialSource& one, TrialSource& other, std::size_t cell_index,
                                                std::mt19937_64& random);

}  // namespace clrig
