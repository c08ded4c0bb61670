#include "harness/os/environment.hpp"

namespace clrig {

Environment own_environment() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::vector<fs::path> find_programs(const std::string& name, const std::string& path_variable) {
  std::vector<fs::path> found;
  for (const auto& folder : split(path_variable, ':')) {
    const fs::path path = fs::path(folder) / name;
    std::error_code ignored;
    if (!folder.empty() && ::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored)) {
      found.push_back(path);
    }
  }
  return found;
}

}  // namespace clrig
