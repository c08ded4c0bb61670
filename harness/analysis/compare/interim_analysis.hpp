// A cell is judged after the plan's trials, and again each time that trials have been added. Each such look
// has its own share of the error rate, and the shares of any number of looks add up to at most 1.
#pragma once

#include "harness/model/plan.hpp"

namespace clrig {

// Of the interval around each ratio, until trials are added to its cell.
inline constexpr double interval_confidence = 0.9;

struct InterimAnalysis {
  double share = 1;
  // Later intervals are wider, or looking again and again would make a change read `same` in the end.
  double confidence = interval_confidence;
};

// The look at which a cell of that plan has so many trials.
InterimAnalysis interim_analysis_with(int trials, const Plan& plan);

// How many trials a cell has at its next look: 4, 10, 20, 40, 80 and so on if clrig chooses the counts, and
// otherwise as many again as the plan has.
int trials_at_next_analysis(int trials, const Plan& plan);

}  // namespace clrig
