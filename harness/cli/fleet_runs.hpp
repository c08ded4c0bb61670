#pragma once

#include <list>
#include <span>

#include "harness/results/reader.hpp"

namespace clrig {

// For a command that gives verdicts and then ends. The runs are never freed, since for a fleet that would
// take a sixth of its time.
inline std::span<const Run> read_for_verdicts(const std::vector<std::string>& folders) {
  static auto* const kept = new std::list<std::vector<Run>>;
  return kept->emplace_back(read_runs(folders, Detail::judged));
}

}  // namespace clrig
