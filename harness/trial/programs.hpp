// Finds the programs that a user's command names on this host, and identifies them by digest.
#pragma once

#include "harness/os/system.hpp"
#include "harness/protocol/command.hpp"

namespace clrig {

// A word with a slash is relative to the command's folder. Any other is looked up on the command's PATH, or
// else on clrig's.
std::optional<fs::path> find_program(const std::string& word, const Command& command);

// Returns the command with absolute paths for its programs, so that a job which has no PATH starts the same
// ones.
Command with_programs_found(Command command);

// Describes the command as a workload. Its `library` changes whenever the command or the program's file does.
WorkloadInfo workload_for(const Command& command, WorkloadInfo general);

}  // namespace clrig
