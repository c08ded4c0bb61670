// Reads the TOML file of known failures that --expect names.
#pragma once

#include "harness/model/expectations.hpp"

namespace clrig {

// None, without a file. Throws UsageError.
Expectations read_expectations(const std::optional<std::string>& file);

}  // namespace clrig
