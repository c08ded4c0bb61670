// Tracks which processes of a trial hold a context on which device. Each context has a locked file in the
// trial's scratch folder. When its owner dies, the kernel drops the lock and the file remains, which shows
// the death.
#pragma once

#include <optional>
#include <string>

#include "harness/os/system.hpp"
#include "harness/util/clock.hpp"

namespace clrig::layer {

class ContextLock {
 public:
  explicit ContextLock(fs::path path);
  ContextLock(ContextLock&&) = default;
  ContextLock& operator=(ContextLock&&) = delete;
  ~ContextLock();

 private:
  fs::path path_;
  Descriptor lock_;
};

struct Holders {
  int contexts = 0;
  // Whether another process holds any of them.
  bool others = false;
  // The time since a process that died holding a context was first found dead; the shortest, if several did.
  std::optional<Seconds> since_death;
};

// Holds a lock for as long as it lives, so only one process at a time counts and acquires contexts.
class ContextLocks {
 public:
  ContextLocks();

  [[nodiscard]] Holders holders_of(const std::string& device) const;
  [[nodiscard]] ContextLock acquire(const std::string& device) const;

 private:
  fs::path folder_;
  Descriptor lock_;
};

}  // namespace clrig::layer
