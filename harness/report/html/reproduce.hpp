// Builds the shell commands that reproduce a failure.
#pragma once

#include "harness/analysis/compare/failures.hpp"

namespace clrig::report {

// Each command is one line for bash, in printable ASCII, and is empty where there is none.
struct ReproCommands {
  // Gives the drivers their names, variables and planted faults, on a host that lacks them.
  std::string setup_command_line;
  std::string run_command_line;
  // Packs the failure for someone else.
  std::string bundle_command_line;
  // Sentences on what else is needed to reproduce it.
  std::vector<std::string> notes;

  static void fields(auto& self, auto&& field) {
    field("setup_command_line", self.setup_command_line);
    field("run_command_line", self.run_command_line);
    field("bundle_command_line", self.bundle_command_line);
    field("notes", self.notes);
  }
};

// Returns the commands for the cell in which the failure is likeliest, among `cells`.
ReproCommands repro_commands_for(const FailureGroup& group, const Run& run,
                                 const std::vector<const CellTrials*>& cells);

}  // namespace clrig::report
