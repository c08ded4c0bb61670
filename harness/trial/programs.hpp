// The programs that a command names, as this host has them.
#pragma once

#include "harness/os/posix.hpp"
#include "harness/protocol/command.hpp"

namespace clrig {

// A word with a slash is taken from the command's folder, and any other from its PATH or else clrig's.
std::optional<fs::path> find_program(const std::string& word, const Command& command);

// With their absolute paths, so that a job which has no PATH starts the same ones.
Command with_programs_found(Command command);

// The workload that this command is. Its `library` changes with the command and with the program's file.
WorkloadInfo workload_for(const Command& command, WorkloadInfo general);

}  // namespace clrig
