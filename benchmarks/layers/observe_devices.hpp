// Finds the counts that belong to an object's device. The driver is asked, not the program.
#pragma once

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/observed.hpp"

namespace clrig::layer {

// That of the queue, or the one that it is a part of. Null if the loader lists neither.
cl_device_id root_device_of(cl_command_queue queue);

DeviceCounts& counts_of(cl_command_queue queue);

// Counts a new context on each of its devices.
void count_context(cl_context context);

}  // namespace clrig::layer
