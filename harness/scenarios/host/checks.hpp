// The `signals` and `second-driver` checks of the `host` scenario.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Checks that after a program has used OpenCL, its signal handlers still run, its signal mask is unchanged,
// and its own faults still kill it.
TrialResult try_signals(const TrialConfig& config);
// One process uses another of the run's drivers, then the driver under test, and then each again.
TrialResult try_second_driver(const TrialConfig& config);

}  // namespace clrig
