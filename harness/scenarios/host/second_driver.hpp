#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// One process works with another of the run's drivers, then with its own, and then with each again.
TrialResult try_second_driver(const TrialConfig& config);

}  // namespace clrig
