#include "harness/analysis/sequential/sequential_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// A fault that barely shows in `patience` trials needs about seven times as many to be ruled out.
constexpr std::size_t rounds_per_patience = 20;

}  // namespace

std::pair<const Trial*, const Trial*> draw_both(TrialSource& one, TrialSource& other, std::size_t cell_index,
                                                std::mt19937_64& random) {
  const bool in_order = random() % 2 == 0;
  const Trial* first = (in_order ? one : other).draw(cell_index);
  const Trial* second = first != nullptr ? (in_order ? other : one).draw(cell_index) : nullptr;
  return in_order ? std::pair(first, second) : std::pair(second, first);
}

SequentialTest::SequentialTest(TrialSource& faulty, TrialSource& other, std::size_t cell_index,
                               SequentialOptions test_options, std::mt19937_64& random)
    : faulty_(&faulty),
      other_(&other),
      cell_index_(cell_index),
      test_options_(std::move(test_options)),
      random_(&random) {
  if (faulty.is_stored()) evidence_ = faulty.drawn(cell_index);
}

double SequentialTest::p_value(const std::string& signature) const {
  const std::size_t hits = evidence_.signatures()[signature];
  // If the versions are alike, each failure is equally likely to fall on either.
  if (!faulty_->is_stored() && !other_->is_stored()) return std::pow(0.5, hits);
  const double p = p_of_no_higher_rate({hits, evidence_.passed_or_failed()},
                                       {0, other_->drawn(cell_index_).count(Outcome::pass)});
  // Among many stored cells some failed more often by chance, so the p-value is corrected for their number.
  return faulty_->is_stored() ? std::min(1.0, p * static_cast<double>(test_options_.cells)) : p;
}

std::string SequentialTest::run_round(bool needs_faulty) {
  const std::size_t most = std::max(rounds_per_patience * static_cast<std::size_t>(test_options_.patience),
                                    2 * test_options_.least_passes);
  const CellTrials& others = other_->drawn(cell_index_);
  if (others.passed_or_failed() >= trials_to_pass && others.count(Outcome::pass) == 0)
    return "every trial fails in another way";

  if (other_->is_stored()) {
    if (others.trials.empty()) return other_->stop_reason(cell_index_);
    if (faulty_->is_stored() || rounds_++ > 0) return "the stored run has too few trials to decide";
    // The number of trials is fixed beforehand, since stopping when the rate looked high would overstate it.
    while (evidence_.trials.size() <
           std::max(static_cast<std::size_t>(test_options_.patience), others.passed_or_failed())) {
      const Trial* trial = faulty_->draw(cell_index_);
      if (trial == nullptr) return faulty_->stop_reason(cell_index_);
      evidence_.trials.push_back(trial);
    }
    return "";
  }
  if (rounds_ == most) return fmt::format("the fault is too rare to rule out in {}", counted(most, "trial"));
  ++rounds_;
  if (faulty_->is_stored() || !needs_faulty)
    return other_->draw(cell_index_) != nullptr ? "" : other_->stop_reason(cell_index_);
  const auto [faulty_trial, other_trial] = draw_both(*faulty_, *other_, cell_index_, *random_);
  if (faulty_trial == nullptr || other_trial == nullptr)
    return other_->stop_reason(cell_index_).empty() ? faulty_->stop_reason(cell_index_)
                                                    : other_->stop_reason(cell_index_);
  if (other_trial->outcome == Outcome::pass) evidence_.trials.push_back(faulty_trial);
  return "";
}

FaultVerdict SequentialTest::verdict_so_far(const std::string& signature) const {
  using enum FaultState;
  const CellTrials& others = other_->drawn(cell_index_);
  for (const Trial* trial : others.trials) {
    if (signature_in(*trial) == signature) return {.fault = present, .failure = trial};
  }
  for (const Trial* trial : others.trials) {
    if (is_failure(trial->outcome) && test_options_.disqualifies && test_options_.disqualifies(*trial))
      return {.fault = replaced, .failure = trial};
  }
  const double chance = p_value(signature);
  if (chance <= test_options_.level && others.count(Outcome::pass) >= test_options_.least_passes)
    return {gone, chance};
  return {.fault = unproven, .chance = chance, .stop_reason = stop_reason_};
}

FaultVerdict SequentialTest::decide(const std::string& signature) {
  FaultVerdict fault_verdict = verdict_so_far(signature);
  while (fault_verdict.fault == FaultState::unproven && stop_reason_.empty()) {
    stop_reason_ = run_round(fault_verdict.chance > test_options_.level);
    fault_verdict = verdict_so_far(signature);
  }
  return fault_verdict;
}

}  // namespace clrig
