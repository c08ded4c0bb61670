// The secrets in a user's command. A plan holds the command with marks in their place. The values stay in
// this process, and are put back only for the worker that starts the program.
#pragma once

#include "harness/model/plan.hpp"

namespace clrig::masking {

// Puts a mark in place of each secret in its arguments and variables, and says in `secrets` which variable
// can give each one again. Returns their values, in that order; one that was a mark already is empty.
std::vector<std::string> take_secrets(Command& command);

// Keeps the values for the masked command of that name. Throws UsageError if it already has other values.
void keep_secrets(const std::string& name, const Command& command, const std::vector<std::string>& values);

// The values for its marks: those that were kept, or else the environment's. Throws UsageError, which says
// what to set.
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
