// `clrig merge`: makes one run of several that were made on different hosts.
#pragma once

#include "harness/util/aliases.hpp"

namespace clrig {

struct MergedRun {
  std::size_t trials = 0;
  std::size_t hosts = 0;
  // Why some of the runs are incomplete.
  Words outstanding;
};

// Throws UsageError if the runs do not belong together, and then leaves no run in `out`.
MergedRun merge_runs(const Words& runs, const fs::path& out);

}  // namespace clrig
