// Finds the kernels and builds that the suspect driver has made slower, with the statistics of `compare`.
#pragma once

#include "harness/diff/comparison.hpp"

namespace clrig::diff {

// Leaves out the programs that the result's findings are about. What is still open after `budget` is
// undecided.
void compare_times(const DriverPair& pair, double margin_percent, Seconds budget, DiffResult& result);

}  // namespace clrig::diff
