// Who holds a context on which device, across the processes of a trial. Each context has a locked file in the
// trial's scratch folder. The system drops the lock when its owner dies, and the file stays to tell of it.
#pragma once

#include <optional>
#include <string>

#include "harness/os/posix.hpp"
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
  // Whether any is another process's.
  bool others = false;
  // Since the latest owner that died holding one was first found dead.
  std::optional<Seconds> since_death;
};

// Serves one process at a time, for as long as it lives.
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
