// clrig-gate's own flags. All other words are for `clrig run`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "harness/util/aliases.hpp"
#include "harness/util/enum_names.hpp"

namespace clrig::gate {

enum class BaselineMode : std::uint8_t { check, update, accept };
constexpr auto names_of(BaselineMode /*tag*/) {
  return std::array{"check", "update", "accept"};
}

// Throws UsageError.
BaselineMode mode_named(const std::string& name);

struct Flags {
  bool help = false;
  fs::path out = "clrig-results";
  std::optional<fs::path> baselines;
  std::string name = "default";
  BaselineMode mode = BaselineMode::check;
  std::size_t keep = 10;
  int gates = 1;
  std::optional<std::string> only;
  bool lock = false;
  bool fail_on_inconclusive = false;
  Words run_words;
  // The first usage error. It is not thrown, because the previous job's results must still be removed.
  std::optional<std::string> usage_error;
};

Flags read_flags(const Words& words);

extern const char* const usage;

}  // namespace clrig::gate
