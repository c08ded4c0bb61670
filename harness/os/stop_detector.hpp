// Detects that this process was suspended.
#pragma once

#include <thread>

#include "harness/os/posix.hpp"

namespace clrig {

// Tells whether this process has been stopped by a signal or frozen with its cgroup. Either makes epoll_wait
// fail with EINTR, even in a thread that blocks all signals, so a thread does nothing but wait there. No time
// is measured, so a busy host is never taken for a stop.
class StopDetector {
 public:
  StopDetector() { start(); }
  StopDetector(const StopDetector&) = delete;
  StopDetector& operator=(const StopDetector&) = delete;
  ~StopDetector() { join(); }

  // Since the last call, or else since construction.
  bool was_stopped();

 private:
  void start();
  void join() noexcept;

  // An eventfd that ends the thread's wait.
  Descriptor wake_;
  bool interrupted_ = false;
  std::thread thread_;
};

}  // namespace clrig
