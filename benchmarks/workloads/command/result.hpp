// Checks what an execution produced. Each check does nothing unless the command asks for it, and throws
// UserProgramFailed.
#pragma once

#include "benchmarks/workloads/command/captured_output.hpp"

namespace clrig::command {

void check_digest(const Command& command, CapturedOutput& captured, const fs::path& scratch);
void check_number(const Command& command, const CapturedOutput& captured);
// Runs the checking command to its end.
void check_by(const Invocation& checker);

// The rate that the program reported. It must have a pattern for one.
double figure_in(const Command& command, const CapturedOutput& captured);

}  // namespace clrig::command
