// Judges how an execution ended and what the layer saw of it. Both throw UserProgramFailed.
#pragma once

#include "benchmarks/workloads/command/child.hpp"
#include "harness/protocol/command.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::command {

// That it ended as it should.
void check_ending(const Command& command, const ProgramExit& ending, const ProgressPage& page);

// That its work was done by kernels, on its device. Returns warnings.
std::vector<std::string> check_kernels(const Command& command, const ProgressPage& page);

}  // namespace clrig::command
