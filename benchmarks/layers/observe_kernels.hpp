// Follows each kernel to its end by asking its event. Callbacks will not do: a driver may give them
// CL_COMPLETE for a kernel that never ran.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the launches in `table`. One for which the program wants no event gets one of the layer's own.
void follow_kernels(cl_icd_dispatch& table);

// Counts the kernels that have ended by now. It does not wait.
void poll_kernels();

}  // namespace clrig::layer
