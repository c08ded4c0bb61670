// Locks a mutex that the workers of one process share.
#pragma once

#include <mutex>

#include "harness/protocol/progress.hpp"

namespace clrig {

// Shows progress while it waits, so that a hang is blamed on the thread that holds the mutex.
inline std::unique_lock<std::timed_mutex> lock_with_progress(std::timed_mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(25))) progress().beat();
  return lock;
}

}  // namespace clrig
