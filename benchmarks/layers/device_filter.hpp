// Shows a guest only the devices that it was assigned, so that one which always takes the first can be put on
// any of them.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that list platforms and devices, or that choose devices unasked.
void filter_devices(cl_icd_dispatch& table);

bool is_shown(cl_device_id device);

}  // namespace clrig::layer
