// Reads runs for `compare` and `fleet`, which may be given thousands of them.
#pragma once

#include <list>
#include <span>

#include "harness/results/reader.hpp"

namespace clrig {

// For a command that gives verdicts and then exits. The runs are never freed, since for a large fleet that
// would take a sixth of the command's time.
inline std::span<const Run> read_for_verdicts(const std::vector<std::string>& folders) {
  static auto* const kept = new std::list<std::vector<Run>>;
  return kept->emplace_back(read_runs(folders, Detail::judged));
}

}  // namespace clrig
