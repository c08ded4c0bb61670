// Judges how an execution ended and what the layer saw of it. Both throw UserProgramFailed.
#pragma once

#include "benchmarks/workloads/command/child.hpp"
#include "harness/protocol/command.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::command {

// Checks that the program ended with the expected status, on the right driver and device.
void check_ending(const Command& command, const ProgramExit& ending, const ProgressPage& page);

// Checks that kernels did the program's work. Returns warnings.
std::vector<std::string> check_kernels(const Command& command, const ProgressPage& page);

}  // namespace clrig::command
