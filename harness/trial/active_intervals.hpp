// Adding up the rates that programs report of themselves.
#pragma once

#include "harness/protocol/measuring.hpp"

namespace clrig {

// The work done, over the time in which any process was computing: the sum of their figures if all compute at
// once, and their mean if they happen to take turns. A plain sum would credit a device with each process's
// speed while the others were still starting. Takes the spells of each process, at least one each.
double combined_rate(const std::vector<std::vector<ActiveInterval>>& processes);

}  // namespace clrig
