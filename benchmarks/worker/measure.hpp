// The worker's timed loop.
#pragma once

#include <functional>

#include "benchmarks/worker/workload.hpp"

namespace clrig {

// Steps until the progress page says stop, and returns the steps that the device finished in the window,
// unverified. `report` is called twice, before and after the window. During the window the loop makes no
// system call, except to sleep until a request arrives.
double measure(Workload& workload, const Measure& order, const std::function<void(const Report&)>& report);

}  // namespace clrig
