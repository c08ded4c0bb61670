// A driver as the user or the system registered it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/util/aliases.hpp"

namespace clrig {

enum class Origin : std::uint8_t { system, added, installed };
constexpr auto names_of(Origin /*tag*/) {
  return std::array{"system", "added", "installed"};
}

// A named way to load one OpenCL implementation.
struct Driver {
  std::string name;
  Origin origin = Origin::added;
  // An .icd file, a vendors folder, an install prefix or the library. It is resolved again at each use, so a
  // driver keeps its name across an upgrade.
  std::string path;
  Environment env;
  std::vector<std::string> inject;

  bool operator==(const Driver&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("origin", self.origin);
    field("path", self.path);
    field("env", self.env);
    field("inject", self.inject);
  }
};

}  // namespace clrig
