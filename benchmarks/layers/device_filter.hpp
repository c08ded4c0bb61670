// Shows the user's program only the devices that it was assigned, so that a program which always takes the
// first can be put on any device.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls that list platforms and devices, or that choose devices by type.
void filter_devices(cl_icd_dispatch& table);

bool is_shown(cl_device_id device);

}  // namespace clrig::layer
