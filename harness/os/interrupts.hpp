// Turns SIGINT, SIGTERM and SIGHUP, or Ctrl-C and its like on Windows, into an Interrupted exception. It is
// thrown only where clrig waits, so a record that is being written is always finished.
#pragma once

#include <vector>

#include "harness/util/clock.hpp"

namespace clrig {

void catch_interrupts();
void throw_if_interrupted();

struct Watched {
  // A socket or a pipe. -1 is skipped.
  int descriptor = -1;
  // Whether it has something to read or accept, or has been closed.
  bool is_ready = false;
};

// Waits until a descriptor is ready, and until `deadline` at the latest. May return sooner.
void poll_until(std::vector<Watched>& watched, Time deadline);
// The same, and throws Interrupted.
void wait_for_events(std::vector<Watched>& watched, Time deadline);
void sleep_for(Seconds duration);

}  // namespace clrig
