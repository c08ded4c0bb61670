// Which cases need more trials.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// One more look at a case, under all of its drivers.
struct AddedTrials {
  std::vector<std::string> cell_ids;
  // That each of them will then have.
  int trials = 0;
};

struct AddedTrialLimits {
  Seconds time = Seconds::max();
  // For one cell.
  int trials = most_chosen_trials;
};

// For the cases that a comparison of the run has not settled and, if its plan asks for that, those whose
// figures are too rough to compare later. They are taken as far as their trials so far say that they fit in
// the time: first those that are not cleared, and then those nearest to being settled. A candidate that is
// worse already needs no more.
std::vector<AddedTrials> choose_added_trials(const Run& run, std::span<const Analysis> analyses,
                                             double margin_percent, AddedTrialLimits limits = {});

}  // namespace clrig
