// Reads and checks the commands that run users' programs, from a plan's tables or from flags. Every function
// throws UsageError.
#pragma once

#include "harness/plan/draft.hpp"

namespace clrig {

// One key of a [command.NAME], or all the --with flags that have that key.
struct CommandKey {
  std::string name;
  std::string place;
  std::vector<std::string> values;
};

// Relative paths are taken from `base`. Here and below, the command comes back with its secrets masked.
// A command without a name is named after its program and arguments.
DraftCommand read_command(const std::optional<std::string>& given_name, const std::string& place,
                          const std::vector<CommandKey>& keys, const fs::path& base);

// Reads the words after "--", and the --with flags that describe them.
DraftCommand command_from_flags(const std::vector<std::string>& program,
                                const std::vector<std::string>& with);

// In a plan that has no [command.NAME], a case's `command` is a program and its arguments.
void adopt_inline_commands(Draft& draft);

// Checks that the command's keys are consistent, and that this host has its folder, programs and secrets.
void check_command(const DraftCommand& draft);

}  // namespace clrig
