// Finding drivers' libraries without loading them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/driver.hpp"
#include "harness/os/environment.hpp"

namespace clrig {

// Names a character in the line of an .icd file that editors add and do not show, if it has one.
std::optional<std::string> hidden_character_in(std::string_view line);

// In order of name. Empty if it is no folder.
std::vector<fs::path> icd_files_in(const fs::path& folder);

// The library that a driver's path leads to. Throws UsageError.
fs::path library_of(const Driver& driver);

}  // namespace clrig
