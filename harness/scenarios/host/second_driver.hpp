// The `second-driver` check of the `host` scenario.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// One process uses another of the run's drivers, then the driver under test, and then each again.
TrialResult try_second_driver(const TrialConfig& config);

}  // namespace clrig
