// Detects a driver that returns from a wait, and reports the event complete, while the kernel is still
// running. Only data proves that a step has finished. Reading it after every step would slow the timed loop,
// so the waits are checked outside the window.
#pragma once

#include "benchmarks/worker/workload.hpp"

namespace clrig {

// Call straight after a worker's last step of the window. Returns how much longer the device needed to finish
// the steps so far, which is zero if the waits were honest. Throws a violation if it keeps falling far
// behind.
Seconds time_to_catch_up(Workload& workload, Seconds window_length, Seconds mean_step);

// Throws a violation if results are consistently late by over a tenth of a step. Call it only while no other
// worker is stepping, since on a shared device an honest read can take as long as a step.
void check_waits(Workload& workload);

}  // namespace clrig
