#pragma once

#include <span>

#include "harness/results/reader.hpp"

namespace clrig {

// For a command that gives verdicts and then ends. The runs are never freed, since for a fleet that would
// take a sixth of its time.
inline std::span<const Run> read_for_verdicts(const std::vector<std::string>& folders) {
  static auto* const runs = new std::vector<Run>;
  *runs = read_runs(folders, Detail::judged);
  return *runs;
}

}  // namespace clrig
