// Finds the runs in a folder of runs, for `history` and `report`.
#pragma once

#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

struct RunSearch {
  RunArchive archive;
  std::vector<std::string> skipped;
  // Runs that have no trials, and when each was last worked on, if ever.
  std::map<std::string, std::optional<std::string>> empty;
  // Links are followed, and may lead in a circle.
  std::set<fs::path> visited;
  bool found_run = false;
};

// Reads the runs at any depth. One that cannot be read is added to `skipped`, with the reason.
void read_runs_under(const fs::path& folder, RunSearch& search);

// A sentence for each run without trials that may be the newest. Without it, a night on which nothing ran
// would pass for the night before.
std::vector<std::string> newer_empty_runs(const RunSearch& search);

}  // namespace clrig::history
