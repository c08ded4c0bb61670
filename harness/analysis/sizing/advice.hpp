// What goes with a recommendation: its caveats, the run that would confirm it, and schedulers' configuration.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"

namespace clrig::sizing {

// Adds the flags of `clrig run` that make the very same command. They end with the program, so they come
// last.
void add_program(const std::string& name, const Command& command, std::vector<std::string>& words);

// The option has its setup, its fit and its counts.
void add_advice(const Evidence& evidence, const std::optional<Command>& command, Option& option);

}  // namespace clrig::sizing
