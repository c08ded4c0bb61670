#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Whether, once it has used OpenCL, a program's handlers still run, its mask holds, and its own faults stop
// it.
Recording try_signals(const Setting& setting);

}  // namespace clrig
