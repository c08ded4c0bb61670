// Chooses the cases that need more trials.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// More trials for one case, under all of its drivers.
struct AddedTrials {
  std::vector<std::string> cell_ids;
  // The number of trials that each cell will then have.
  int trials = 0;
};

struct AddedTrialLimits {
  Seconds time = Seconds::max();
  // The most trials for one cell.
  int trials = most_chosen_trials;
};

// Chooses the cases that a comparison of the run has not decided and, if the plan asks for it,
// those whose figures are too imprecise to compare later. It takes as many as are expected to fit
// in the time: first those that are not cleared, then those nearest to a verdict. A candidate that
// is already worse gets no more trials.
std::vector<AddedTrials> choose_added_trials(const Run& run, std::span<const Analysis> analyses,
                                             double margin_percent, AddedTrialLimits limits = {});

}  // namespace clrig
