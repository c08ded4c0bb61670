// Signals the process in the middle of an OpenCL call. See harness/protocol/timed_signal.hpp.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that the progress page's timed signal is aimed at, if it has one.
void install_timed_signal(cl_icd_dispatch& table);

}  // namespace clrig::layer
