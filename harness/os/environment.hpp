#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/os/posix.hpp"

namespace clrig {

Environment own_environment();

// Every executable of that name on PATH, in order.
std::vector<fs::path> find_programs(
    const std::string& name,
    const std::string& path_variable = environment_variable("PATH").value_or("/usr/bin:/bin"));

}  // namespace clrig
