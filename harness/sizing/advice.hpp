// What goes with a recommendation: its caveats, the run that would confirm it, and schedulers' configuration.
#pragma once

#include "harness/sizing/evidence.hpp"

namespace clrig::sizing {

// The option has its setup, its fit and its counts.
void add_advice(const Evidence& evidence, const std::optional<Command>& command, Option& option);

}  // namespace clrig::sizing
