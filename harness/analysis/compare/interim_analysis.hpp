// Alpha spending. A cell is judged after the plan's trials, and again whenever trials have been added. Each
// such interim analysis has a share of the error rate, and all the shares add up to at most 1.
#pragma once

#include "harness/model/plan.hpp"

namespace clrig {

// The confidence of the interval around each ratio, until trials are added to its cell.
inline constexpr double interval_confidence = 0.9;

struct InterimAnalysis {
  double share = 1;
  // Later intervals are wider, since repeated testing would otherwise call a real change `same` in the end.
  double confidence = interval_confidence;
};

// The interim analysis at which a cell of that plan has this many trials.
InterimAnalysis interim_analysis_with(int trials, const Plan& plan);

// The number of trials that a cell has at its next interim analysis: 4, 10, 20, 40, 80 and so on if clrig
// chooses the numbers, and otherwise the plan's number more.
int trials_at_next_analysis(int trials, const Plan& plan);

}  // namespace clrig
