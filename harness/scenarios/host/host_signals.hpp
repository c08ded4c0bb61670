#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Whether, once it has used OpenCL, a program's handlers still run, its mask holds, and its own faults stop
// it.
TrialResult try_signals(const TrialConfig& config);

}  // namespace clrig
