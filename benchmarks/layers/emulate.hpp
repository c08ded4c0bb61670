// The half of the OpenCL layer that plants faults.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that CLRIG_FAULTS names. Every other call goes straight to the driver.
void plant_faults(cl_icd_dispatch& table);

}  // namespace clrig::layer
