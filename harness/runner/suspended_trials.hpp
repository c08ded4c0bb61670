// Repeats trials during which clrig was stopped or frozen, since their times would be wrong.
#pragma once

#include <functional>

#include "harness/model/trial.hpp"

namespace clrig {

// Runs a trial again if it was suspended. After three suspended attempts it is a harness-error, with no
// figures. A failure that a suspension cannot cause is kept.
TrialResult repeat_if_suspended(const std::function<TrialResult()>& attempt);

}  // namespace clrig
