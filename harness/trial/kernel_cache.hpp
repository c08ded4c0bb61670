#pragma once

#include <set>
#include <vector>

#include "harness/drivers/pinning.hpp"
#include "harness/process/supervisor.hpp"

namespace clrig {

// Kernel caches of clrig's own making that outlast one stage. Nothing outside them is ever read or changed:
// links are passed over. They go away with this, or with clrig.
class KernelCache {
 public:
  struct Entry {
    fs::path path;
    std::uintmax_t size = 0;
  };

  explicit KernelCache(const fs::path& scratch_parent) : supervisor_(scratch_parent) {}

  [[nodiscard]] PinnedDriver used_by(PinnedDriver driver) const;

  // The files that are not empty. The last written, which is what a driver runs, comes first.
  [[nodiscard]] std::vector<Entry> entries() const;
  // The kinds of cache that have any, such as "POCL_CACHE_DIR".
  [[nodiscard]] std::set<fs::path> kinds() const;

  void remember() const;
  // Makes it a copy of what was remembered, which shares no file with anything, and cuts that entry short.
  void restore_with_cut(const fs::path& entry, std::uintmax_t size) const;

 private:
  [[nodiscard]] fs::path folder() const { return supervisor_.scratch() / "caches"; }
  [[nodiscard]] fs::path copy() const { return supervisor_.scratch() / "copy"; }

  Supervisor supervisor_;
};

}  // namespace clrig
