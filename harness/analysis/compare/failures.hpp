#pragma once

#include <vector>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// The records of one run that have one signature, one kind of basis, and are all emulated or all real.
struct FailureGroup {
  const Trial* example;
  Failure failure;
  std::size_t count;
  // By model, if the run has many hosts.
  std::vector<CellTrials> cells;
  // Absent for what is no trial, and in runs that do not record it.
  std::optional<BasisKind> basis_kind;
};

// Harness errors are included, and `unsupported` is not. What is merely relied on comes last, and otherwise
// the most frequent first.
std::vector<FailureGroup> group_failures(const Run& run);

// What is known of a cell's failures beyond their signature, in sentences: how often each struck its loop,
// and their diagnoses.
std::vector<std::string> failure_remarks(const CellTrials& cell);

}  // namespace clrig
