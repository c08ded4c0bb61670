// Checks the user's image files before a plan runs.
#pragma once

#include "harness/model/plan.hpp"

namespace clrig {

// Throws UsageError if a case's own images are past a limit, or its folder has none that the workload can
// use. Only a plan that `runs_here` is held to this host's memory.
void check_images(const Plan& plan, bool runs_here);

}  // namespace clrig
