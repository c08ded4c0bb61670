#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that the progress page's ambush lies in wait for, if it has one.
void install_timed_signal(cl_icd_dispatch& table);

}  // namespace clrig::layer
