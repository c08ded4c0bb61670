// A driver's kernel caches in a temporary folder, for scenarios that fill, damage or hand on a cache.
#pragma once

#include <set>
#include <vector>

#include "harness/drivers/pinning.hpp"
#include "harness/process/supervisor.hpp"

namespace clrig {

// The caches outlast a TrialContext, and are deleted when this object is destroyed or clrig dies. Symbolic
// links are not followed, so nothing outside the folder is read or changed.
class KernelCache {
 public:
  struct Entry {
    fs::path path;
    std::uintmax_t size = 0;
  };

  explicit KernelCache(const fs::path& scratch_parent) : supervisor_(scratch_parent) {}

  [[nodiscard]] PinnedDriver used_by(PinnedDriver driver) const;

  // The files that are not empty. The newest comes first, since that is the one that a driver runs.
  [[nodiscard]] std::vector<Entry> entries() const;
  // The kinds of cache that have entries, each named by its variable, such as "POCL_CACHE_DIR".
  [[nodiscard]] std::set<fs::path> kinds() const;

  void remember() const;
  // Restores the caches from the copy that remember() made, without hard links, and truncates that entry.
  void restore_with_cut(const fs::path& entry, std::uintmax_t size) const;

 private:
  [[nodiscard]] fs::path folder() const { return supervisor_.scratch() / "caches"; }
  [[nodiscard]] fs::path copy() const { return supervisor_.scratch() / "copy"; }

  Supervisor supervisor_;
};

}  // namespace clrig
