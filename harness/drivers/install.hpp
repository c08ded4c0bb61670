// Installs drivers from conda-forge, each in a prefix of its own under $XDG_DATA_HOME/clrig/drivers.
#pragma once

#include <string>

#include "harness/model/driver.hpp"
#include "harness/os/system.hpp"

namespace clrig {

// The driver that a spec such as "pocl=6.0" becomes. Throws UsageError.
Driver driver_for_spec(const std::string& spec);

// Waits until no other clrig is installing a driver, and keeps them waiting while the descriptor is open.
Descriptor lock_prefixes();

// Throws UsageError if it is an installed driver whose files another driver uses.
void require_unused_prefix(const Driver& driver);

// Installs into the driver's prefix, and on failure restores what was there. Does not register the driver.
void install_prefix(const std::string& spec, const Driver& driver);

// Deletes the prefix of a driver that install_prefix made, and nothing else.
void remove_prefix(const Driver& driver);

}  // namespace clrig
