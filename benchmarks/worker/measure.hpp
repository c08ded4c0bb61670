#pragma once

#include <functional>

#include "benchmarks/worker/workload.hpp"

namespace clrig {

// The timed loop. Steps until the progress page says stop, and returns the steps that the device finished in
// its window, unverified. `report` is called twice, before and after the window. In it the loop makes no
// system call, except to sleep until a request arrives.
double measure(Workload& workload, const Measure& order, const std::function<void(const Report&)>& report);

}  // namespace clrig
