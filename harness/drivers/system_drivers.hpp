// Finds the drivers that the host's ICD loader offers: from .icd files on Linux, and the registry on Windows.
#pragma once

#include <string>
#include <vector>

#include "harness/util/aliases.hpp"

namespace clrig {

// .icd files and libraries. One driver may be there twice.
std::vector<fs::path> system_driver_paths();
std::string system_driver_name(const fs::path& path);

}  // namespace clrig
