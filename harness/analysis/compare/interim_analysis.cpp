#include "harness/analysis/compare/interim_analysis.hpp"

#include <algorithm>
#include <array>

namespace clrig {
namespace {

// The share of the interim analyses within the usual limits. Those that only `--budget` reaches
// share the rest.
constexpr double main_share = 0.8;

// The k-th of infinitely many shares that add up to the rest, from 1.
double later_share(int k) {
  return (1 - main_share) / (k * (k + 1.0));
}

int trials_at_step(int step) {
  return step == 0 ? 4 : 5 << step;
}

// A rank test can prove little with four trials, so the first step gets a small share.
double share_of_step(int step) {
  constexpr std::array shares{0.03, 0.36, 0.2, 0.2};
  const int listed = static_cast<int>(shares.size());
  return step < listed ? shares.at(static_cast<std::size_t>(step)) : later_share(step - listed + 1);
}

int first_step_over(int trials) {
  int step = 0;
  while (trials_at_step(step) <= trials) ++step;
  return step;
}

InterimAnalysis adaptive_interim_analysis(int trials, int first) {
  if (trials <= first) {
    // The first analysis gets the shares of the steps that it skips, and the 0.01 that no step has.
    InterimAnalysis interim{.share = 0.01};
    for (int step = 0; step < first_step_over(first); ++step) interim.share += share_of_step(step);
    return interim;
  }
  const int step = first_step_over(trials - 1);
  const double share = share_of_step(step);
  return {share, step == 0 ? interval_confidence : 1 - (std::min(share, 0.2) / 10)};
}

}  // namespace

InterimAnalysis interim_analysis_with(int trials, const Plan& plan) {
  const int first = std::max(plan.trials, 1);
  if (plan.more_trials) return adaptive_interim_analysis(trials, first);
  const int added = (trials - 1) / first;
  const double share = added <= 0 ? main_share : later_share(added);
  return {share, 1 - ((1 - interval_confidence) * share / main_share)};
}

int trials_at_next_analysis(int trials, const Plan& plan) {
  return plan.more_trials ? trials_at_step(first_step_over(trials)) : trials + std::max(plan.trials, 1);
}

}  // namespace clrig
