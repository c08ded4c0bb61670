// `clrig job`, which a scheduler starts on a node: runs the job's trials on the devices that it was given.
#pragma once

#include "harness/runner/callbacks.hpp"
#include "harness/util/errors.hpp"

namespace clrig {

// Records in the job's folder when it began and how it ended. Throws UsageError outside a scheduler's job.
Exit run_node_job(const fs::path& job_folder, const RunCallbacks& callbacks);

}  // namespace clrig
