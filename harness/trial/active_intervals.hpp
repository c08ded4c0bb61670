// Combines the rates that several of the user's programs report for themselves.
#pragma once

#include "harness/protocol/measuring.hpp"

namespace clrig {

// Returns the work done divided by the time in which any process was computing. That is the sum of their
// rates if all compute at once, and their mean if they take turns. A plain sum would credit a device with
// each process's speed while the others were still starting. Takes each process's intervals, at least one
// each.
double combined_rate(const std::vector<std::vector<ActiveInterval>>& processes);

}  // namespace clrig
