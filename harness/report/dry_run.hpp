// What `--dry-run` shows of a run.
#pragma once

#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/cluster/cluster_run.hpp"
#include "harness/output/document.hpp"

namespace clrig {

// The text has a row for each cell. The JSON has an entry for each case on a set of devices, with the drivers
// that have it.
Document dry_run_of(const Run& run, const Catalogue& catalogue);
Document dry_run_of(const std::vector<JobPreview>& jobs);
// For `verify` and `bisect`.
Document dry_run_of(const std::vector<TestedCell>& subjects);

}  // namespace clrig
