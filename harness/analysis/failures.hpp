#pragma once

#include <vector>

#include "harness/results/cells.hpp"
#include "harness/results/run.hpp"

namespace clrig {

// The records of one run that have one signature, and are all emulated or all real.
struct FailureGroup {
  const Trial* example;
  Failure failure;
  std::size_t count;
  std::vector<CellTrials> cells;
};

// Harness errors are included, and `unsupported` is not. The most frequent come first.
std::vector<FailureGroup> group_failures(const Run& run);

}  // namespace clrig
