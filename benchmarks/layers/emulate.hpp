#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that the environment plants faults in. Every other call goes straight down.
void plant_faults(cl_icd_dispatch& table);

}  // namespace clrig::layer
