// Detects that this process was suspended.
#pragma once

#include <memory>

namespace clrig {

// Tells whether this process has been stopped by a signal or frozen with its cgroup, or on Windows whether
// the machine has slept. A busy host is never taken for any of those.
class StopDetector {
 public:
  StopDetector();
  StopDetector(const StopDetector&) = delete;
  StopDetector& operator=(const StopDetector&) = delete;
  ~StopDetector();

  // Since the last call, or else since construction.
  bool was_stopped();

 private:
  class Watch;
  std::unique_ptr<Watch> watch_;
};

}  // namespace clrig
