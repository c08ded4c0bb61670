// Reads the TOML file of known failures that --expect names.
#pragma once

#include "harness/model/expectations.hpp"

namespace clrig {

// Returns no expectations if no file is given. Throws UsageError.
Expectations read_expectations(const std::optional<std::string>& file);

}  // namespace clrig
