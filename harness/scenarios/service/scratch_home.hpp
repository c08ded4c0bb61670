// Runs a cell's workload once in a given job environment, with a temporary home folder.
#pragma once

#include "harness/scenarios/service/job_environment.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig {

struct ScratchHomeResult {
  TrialResult result;
  // The folders that the driver made in the home, relative to it: ".cache/pocl".
  std::vector<fs::path> folders_made;
};

// With `first`, the same user runs the workload in that environment beforehand, which fills the cache.
ScratchHomeResult run_in_scratch_home(TrialConfig config, const JobEnvironment& job,
                                      const std::optional<JobEnvironment>& first);

}  // namespace clrig
