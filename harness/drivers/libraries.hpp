// Finds a driver's library from its .icd file or folder, without loading it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/driver.hpp"
#include "harness/os/environment.hpp"

namespace clrig {

// If a line of an .icd file has an invisible character that editors add, names that character.
std::optional<std::string> hidden_character_in(std::string_view line);

// Sorted by name. Empty if the path is not a folder.
std::vector<fs::path> icd_files_in(const fs::path& folder);

// The library that a driver's path leads to. Throws UsageError.
fs::path library_of(const Driver& driver);

// The same, or else its path. A driver whose library is missing is kept, so that listing it says what is
// wrong.
fs::path identity_of(const Driver& driver);
// The library that a loader would open by that name or path, or else the name.
fs::path located(const std::string& name);

}  // namespace clrig
