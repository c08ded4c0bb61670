// Adds trials to a run until its comparisons are decided, or a limit is reached.
#pragma once

#include <functional>

#include "harness/analysis/compare/compare.hpp"
#include "harness/runner/plan_runner.hpp"

namespace clrig {

// Makes the comparisons that a run must decide, from its trials so far.
using Judge = std::function<std::vector<Analysis>(const Run&)>;

// Without a deadline, a cell gets at most `most_chosen_trials`, and all the added trials together get ten
// minutes or twice the time of the first ones, whichever is longer.
void add_trials(RunWriter& writer, PlanRunner& runner, RunListener& listener, const Judge& judge,
                double margin_percent, std::optional<Time> deadline);

}  // namespace clrig
