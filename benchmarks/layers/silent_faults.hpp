// Calls that report success and do something else.
#pragma once

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/fault.hpp"

namespace clrig::layer {

// The stand-ins for an action. Entries that it does not tamper with are null.
const cl_icd_dispatch& silent_fault_table(Action action);

// Corrupting a kernel's result needs to know its buffers; this follows them in `table`.
void follow_buffers(cl_icd_dispatch& table);

}  // namespace clrig::layer
