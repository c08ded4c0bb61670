// Adds to a recommendation its warnings, the run that would confirm it, and scheduler configuration.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"

namespace clrig::sizing {

// Rounds a rate up to three digits. Rounding down would test less than the load that is to be confirmed.
double rounded_up(double value);

// Appends the flags of `clrig run` that recreate the command. They end with the program, so add them last.
void add_program(const std::string& name, const Command& command, std::vector<std::string>& words);

// The option must already have its setup, fit and counts.
void add_advice(const Evidence& evidence, const std::optional<Command>& command, Option& option);

}  // namespace clrig::sizing
