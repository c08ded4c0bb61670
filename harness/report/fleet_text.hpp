// The fleet view for a terminal.
#pragma once

#include "harness/analysis/fleet/fleet.hpp"

namespace clrig {

void print_fleet(const fleet::View& view);

// For the end of a run. Prints nothing if it has one host.
// True if it names a node.
bool print_fleet_of(const Run& run, const CompareOptions& options);

}  // namespace clrig
