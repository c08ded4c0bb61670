// Short names that every layer uses.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace clrig {

namespace fs = std::filesystem;

// Environment variables, by name.
using Environment = std::map<std::string, std::string>;

inline constexpr double mib = 1024.0 * 1024.0;

}  // namespace clrig
