// Decides whether a run can be resumed on this host.
#pragma once

#include "harness/runner/driver_set.hpp"

namespace clrig {

// Throws UsageError if trials made here and now would not be comparable with those that the run has.
void check_resumable(const Run& run, const DriverSet& driver_set, const Catalogue& catalogue);

}  // namespace clrig
