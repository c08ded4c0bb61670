// The drivers that the user has added, in $XDG_CONFIG_HOME/clrig/drivers.toml.
#pragma once

#include <functional>
#include <vector>

#include "harness/model/driver.hpp"

namespace clrig {

std::vector<Driver> read_registry();

// Reads, changes and writes the registry under a lock, so that parallel jobs lose none of each other's
// changes. `change` may remove drivers and append others. The text of the rest stays as it is.
void change_registry(const std::function<void(std::vector<Driver>&)>& change);

// Checks a driver's name, variables and faults. Throws UsageError, which begins with `place`.
void check_driver(const Driver& driver, const std::string& place);

}  // namespace clrig
