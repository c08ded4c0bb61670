// Adds trials to a run until its questions are settled, or a cap is reached.
#pragma once

#include <functional>

#include "harness/analysis/compare/compare.hpp"
#include "harness/runner/plan_runner.hpp"

namespace clrig {

// The comparisons that a run is to settle, of its trials so far.
using Judge = std::function<std::vector<Analysis>(const Run&)>;

// Without a deadline, the caps are `most_chosen_trials` of a cell, and for all the added trials ten minutes
// or twice the time of the first ones, whichever is longer.
void add_trials(RunWriter& writer, PlanRunner& runner, RunListener& listener, const Judge& judge,
                double margin_percent, std::optional<Time> deadline);

}  // namespace clrig
