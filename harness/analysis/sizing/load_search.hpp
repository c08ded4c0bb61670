// Chooses the next trial of one setup that has been swept, in search of the fewest devices that can be
// confirmed.
#pragma once

#include <deque>

#include "harness/analysis/sizing/confirmation.hpp"
#include "harness/analysis/sizing/latency_guess.hpp"

namespace clrig::sizing {

struct TrialChoice {
  int processes = 0;
  // Both are zero for a trial flat out.
  double rate = 0;
  double seconds = 0;
  // The number of devices that it is meant to confirm.
  double devices = 0;
};

// What a trial of some count costs, in seconds.
struct TrialCost {
  double flat_out = 0;
  // Starting and ending the workers.
  double overhead = 0;
};

class LoadSearch {
 public:
  // `costs` has the counts that may be run. `trials` fixes the number of trials flat out. All references must
  // outlive this object.
  LoadSearch(const Evidence& evidence, const SizingRequest& request, const std::map<int, TrialCost>& costs,
             std::optional<int> trials, LatencyGuess& guess);

  LoadSearch(const LoadSearch&) = delete;
  LoadSearch& operator=(const LoadSearch&) = delete;
  ~LoadSearch() = default;

  // Both are infinite if there is no such number.
  [[nodiscard]] double least_devices() const;
  [[nodiscard]] double confirmed_devices() const { return confirmed_ ? confirmed_->devices : HUGE_VAL; }

  // Whether an answer is confirmed, by as many trials as it should be.
  [[nodiscard]] bool has_firm_answer() const { return confirmed_ && !needs_more_evidence(*confirmed_); }

  // A trial towards the fewest devices that `horizon_s` of trials are likely to confirm, which takes at most
  // `most_s`. Absent if that would be no better than what is confirmed.
  [[nodiscard]] std::optional<TrialChoice> next(double horizon_s, double most_s) const;

 private:
  struct Candidate {
    int processes = 0;
    TrialCost cost;
    PacedEvidence paced;
    int trials = 0;
    // The most steps a second that leave the headroom: for certain, and once more trials have narrowed the
    // bound.
    double usable = 0;
    double hoped = 0;
    // The least p99 of a trial flat out.
    double slow_step_s = 0;
  };

  struct Goal {
    const Candidate* candidate;
    double devices;
    double rate;
  };

  [[nodiscard]] std::optional<Goal> goal_for(const Candidate& candidate, double horizon_s) const;
  [[nodiscard]] std::optional<Goal> best_goal(double horizon_s) const;
  [[nodiscard]] std::optional<Goal> heavier_goal(const Goal& confirmed) const;
  [[nodiscard]] std::optional<Goal> light_goal(double most_s) const;
  [[nodiscard]] bool is_within_reach(const Goal& goal, double horizon_s) const;
  [[nodiscard]] bool needs_more_evidence(const Goal& confirmed) const;
  [[nodiscard]] std::optional<TrialChoice> trial_for(const Goal& goal, double most_s) const;
  [[nodiscard]] TrialPool trials_at(const Goal& goal) const;
  [[nodiscard]] double rate_for(const Candidate& candidate, double devices) const;

  const Evidence* evidence_;
  const LatencyGuess* guess_;
  double limit_ms_;
  int least_trials_;
  int most_trials_;
  // The demand, in steps a second.
  double steps_ = 0;
  std::deque<Candidate> candidates_;
  std::optional<Goal> confirmed_;
};

}  // namespace clrig::sizing
