#include "harness/os/environment.hpp"

namespace clrig {

Environment own_environment() {
  std::vector<std::string> entries;
  // clearenv() leaves a null pointer.
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return from_entries(entries);
}

Environment from_entries(const std::vector<std::string>& entries) {
  Environment environment;
  for (const auto& entry : entries) {
    if (const auto equals = entry.find('='); equals != std::string::npos)
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

std::vector<std::string> to_entries(const Environment& environment) {
  return map_to_vector(environment,
                       [](const auto& variable) { return variable.first + '=' + variable.second; });
}

std::vector<fs::path> find_programs(const std::string& name, const std::string& path_variable) {
  std::vector<fs::path> found;
  for (const auto& folder : split(path_variable, ':')) {
    const fs::path path = fs::path(folder) / name;
    std::error_code ignored;
    if (!folder.empty() && can_access(path, Access::execute) && fs::is_regular_file(path, ignored))
      found.push_back(path);
  }
  return found;
}

}  // namespace clrig
