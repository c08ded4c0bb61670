// Finds the counters for the device of a queue or context, by querying the driver.
#pragma once

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/observed.hpp"

namespace clrig::layer {

// The queue's device, or the root device of a sub-device. Null if the loader lists neither.
cl_device_id root_device_of(cl_command_queue queue);

DeviceCounts& counts_of(cl_command_queue queue);

// Counts a new context on each of its devices.
void count_context(cl_context context);

}  // namespace clrig::layer
