// Masks the secrets in a user's command. A plan holds the command with a mark, "<secret>", in place of each.
// The values stay in this process, and are put back only for the worker that starts the program.
#pragma once

#include "harness/model/plan.hpp"

namespace clrig::masking {

// Puts a mark in place of each secret in the command's arguments and variables, and lists in `secrets` the
// environment variable that can supply each again. Returns the values in that order; a value that was already
// a mark is empty.
std::vector<std::string> take_secrets(Command& command);

// Keeps the values for the masked command of that name. Throws UsageError if it already has other values.
void keep_secrets(const std::string& name, const Command& command, const std::vector<std::string>& values);

// The values for a command's marks: those that were kept, or else the environment's. Throws UsageError, which
// says what to set.
std::vector<std::string> secrets_of(const std::string& name, const Command& command);
// The same for a case. Empty if it has no command.
std::vector<std::string> secrets_of(const Case& what);

// The case's command as it is to be run, if it has one. Throws as secrets_of() does.
std::optional<Command> command_with_secrets(const Case& what);

// Removes a variable from the command's `env`, and its entries from `secrets`.
void erase_variable(const std::string& variable, Command& command);

// Erases the variables whose secrets the environment does not give, and returns the names to set for them.
std::vector<std::string> erase_unavailable_variables(Command& command);

}  // namespace clrig::masking
