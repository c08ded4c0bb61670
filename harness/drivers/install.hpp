// Drivers from conda-forge, each in a prefix of its own under $XDG_DATA_HOME/clrig/drivers.
#pragma once

#include <string>

#include "harness/drivers/driver.hpp"

namespace clrig {

// The driver that a spec such as "pocl=6.0" becomes. Throws UsageError.
Driver driver_for_spec(const std::string& spec);

// Makes its prefix. Does not register it.
void install_prefix(const std::string& spec, const Driver& driver);

// Deletes the prefix of a driver that install_prefix made, and nothing else.
void remove_prefix(const Driver& driver);

}  // namespace clrig
