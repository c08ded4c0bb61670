// Sleeps until a given time, and no longer.
#pragma once

#include "harness/os/system.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// An ordinary sleep may last 50 us too long on Linux, and 15 ms on Windows.
class PreciseTimer {
 public:
  PreciseTimer();
  // May return early.
  void sleep_until(Time time) const;

 private:
  Descriptor timer_;
};

}  // namespace clrig
