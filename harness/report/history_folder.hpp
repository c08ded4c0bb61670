// Finds the runs in a folder of runs, for `history` and `report`.
#pragma once

#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

class RunSearch {
 public:
  // Reads the runs at any depth.
  RunSearch(const fs::path& folder, Expectations known) : archive(std::move(known)) { read(folder); }

  // `unreadable`, and a sentence for each run without trials that may be the newest. Without that, a night on
  // which nothing ran would pass for the night before.
  [[nodiscard]] Words skipped() const;

  RunArchive archive;
  // The reason for each run or folder that could not be read.
  Words unreadable;
  bool found_run = false;

 private:
  void read(const fs::path& folder);
  void add(const Run& run);

  // Runs that have no trials, and when each was last worked on, if ever.
  std::map<std::string, std::optional<std::string>> empty_;
  // Links are followed, and may lead in a circle.
  std::set<fs::path> visited_;
};

}  // namespace clrig::history
