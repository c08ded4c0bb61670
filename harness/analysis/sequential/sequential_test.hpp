// Whether a fault that one version has is gone from another. docs/method.md has the reasoning.
#pragma once

#include <random>

#include "harness/analysis/sequential/trial_source.hpp"

namespace clrig {

// A version that has not passed once in so many trials is taken not to run.
inline constexpr std::size_t trials_to_pass = 5;

struct SequentialOptions {
  // The most that the chance may be of clearing a version that has the fault as often as the faulty one.
  double level = 0.01;
  // Enough trials for a fault to show. It gives up after many times as many.
  int patience = 0;
  // How many subjects the fault could have been picked from.
  std::size_t subjects = 1;
  // That the other must have, whatever the chance.
  std::size_t least_passes = 1;
  // Whether a failure with another signature ends the duel. Any other such trial just does not count. May be
  // empty.
  std::function<bool(const Trial&)> disqualifies;
};

struct FaultVerdict {
  enum class Fault : std::uint8_t { gone, present, replaced, unproven };
  Fault fault = Fault::unproven;
  // That a version with the fault would have done so well. Absent once it has shown one.
  std::optional<double> chance;
  // The other's failure that ended it.
  const Trial* failure = nullptr;
  // Why it is unproven.
  std::string stop_reason;
};

class SequentialTest {
 public:
  // `random` decides who goes first in each round.
  SequentialTest(TrialSource& faulty, TrialSource& other, std::size_t subject, SequentialOptions test_options,
                 std::mt19937_64& random);

  // Draws trials until it can say. A second signature is judged on the same trials, and on more if need be.
  FaultVerdict decide(const std::string& signature);
  // On the trials so far.
  [[nodiscard]] FaultVerdict verdict_so_far(const std::string& signature) const;

 private:
  [[nodiscard]] double p_value(const std::string& signature) const;
  // Returns why it could not, if so.
  std::string run_round(bool needs_faulty);

  TrialSource* faulty_;
  TrialSource* other_;
  std::size_t subject_;
  SequentialOptions test_options_;
  std::mt19937_64* random_;
  std::size_t rounds_ = 0;
  // Why there can be no further round.
  std::string stop_reason_;
  // The faulty one's trials that count. Those in which the fault was found do not, since they were picked for
  // failing.
  CellTrials evidence_;
};

// Draws a trial of each, in random order, so that drift and after-effects fall on both alike. The second is
// not drawn if the first has none.
std::pair<const Trial*, const Trial*> draw_both(TrialSource& one, TrialSource& other, std::size_t subject,
                                                std::mt19937_64& random);

}  // namespace clrig
