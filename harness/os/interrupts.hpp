// Turns SIGINT, SIGTERM and SIGHUP into an Interrupted exception. It is thrown only where clrig waits, so a
// record that is being written is always finished.
#pragma once

#include <poll.h>

#include <vector>

#include "harness/util/clock.hpp"

namespace clrig {

void catch_interrupts();
void throw_if_interrupted();

// poll(), until `deadline` at the latest.
void poll_until(std::vector<pollfd>& watched, Time deadline);
// The same, and throws Interrupted.
void wait_for_events(std::vector<pollfd>& watched, Time deadline);
void sleep_for(Seconds duration);

}  // namespace clrig
