// Planted faults in which a call reports success but corrupts, skips or diverts its work.
#pragma once

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/fault.hpp"

namespace clrig::layer {

// The replacement functions for an action. Entries that the action does not affect are null.
const cl_icd_dispatch& silent_fault_table(Action action);

// Corrupting a kernel's result needs its buffers, so this hooks the calls in `table` that make and bind them.
void follow_buffers(cl_icd_dispatch& table);

}  // namespace clrig::layer
