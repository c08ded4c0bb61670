#include "harness/os/environment.hpp"

namespace clrig {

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
  for (const auto& folder : split(path_variable, list_separator)) {
    const fs::path path = fs::path(folder) / (name + program_suffix);
    std::error_code ignored;
    if (!folder.empty() && can_access(path, Access::execute) && fs::is_regular_file(path, ignored))
      found.push_back(path);
  }
  return found;
}

void add_environment_variables(const Environment& variables, bool replace) {
  const Environment own = own_environment();
  for (const auto& [name, value] : variables) {
    if (replace || !own.contains(name)) set_environment_variable(name, value);
  }
}

}  // namespace clrig
