// Adds to a trial what the last execution of a user's program left in its worker's folder.
#pragma once

#include "harness/model/trial.hpp"
#include "harness/protocol/command.hpp"
#include "harness/protocol/program_activity.hpp"

namespace clrig {

// Lists the kernels and builds, and keeps failed builds as evidence.
void record_kernels_and_builds(const ProgramFolder& folder, TrialResult& result);

// Reads the files that `pattern` names in the scratch folder, and keeps them as evidence. The trial fails if
// a test did, or if the results are not whole.
void record_tests(const ProgramFolder& folder, const std::string& pattern, TrialResult& result);

}  // namespace clrig
