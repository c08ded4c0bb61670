// Follows each kernel to its end by querying its event. Callbacks are not enough: a driver may give them
// CL_COMPLETE for a kernel that never ran.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the launches in `table`. Where the program asks for no event, the layer asks for one of its own.
void follow_kernels(cl_icd_dispatch& table);

// Counts the kernels that have ended by now. It does not wait.
void poll_kernels();

}  // namespace clrig::layer
