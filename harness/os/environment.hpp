// Environment variables, and the search for programs and libraries that they direct.
#pragma once

#include <optional>
#include <string>

#include "harness/os/system.hpp"

namespace clrig {

// On Windows, where their letter case does not matter, the names are in upper case.
Environment own_environment();
// Sets the variables, but not those that are already set unless `replace` is true.
void add_environment_variables(const Environment& variables, bool replace);
// An entry is "NAME=VALUE".
Environment from_entries(const std::vector<std::string>& entries);
std::vector<std::string> to_entries(const Environment& environment);

// The folders in PATH, as a child gets it. Windows only, where "Path" is set on top of it.
Words path_folders_in(const Environment& environment);

// Every executable of that name on PATH, in order.
std::vector<fs::path> find_programs(
    const std::string& name,
    const std::string& path_variable = environment_variable("PATH").value_or("/usr/bin:/bin"));

// Where the dynamic linker would find a library in that environment.
std::optional<fs::path> find_library(const std::string& name, const Environment& environment);
// Whether the file is a library of this program's word size. A 32-bit build is often on the search path too.
bool is_native_library(const fs::path& path);

}  // namespace clrig
