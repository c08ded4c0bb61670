// Short names that every layer uses.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace clrig {

namespace fs = std::filesystem;

// A command line, or any other list of words.
using Words = std::vector<std::string>;

// Environment variables, by name.
using Environment = std::map<std::string, std::string>;

inline constexpr double mib = 1024.0 * 1024.0;

}  // namespace clrig
