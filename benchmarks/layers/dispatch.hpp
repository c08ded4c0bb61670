// Gives the layer's hooks the next dispatch table.
#pragma once

#include <CL/cl_layer.h>

namespace clrig::layer {

// What lies beneath this layer: the driver's own layers, then the driver.
const cl_icd_dispatch& below();

}  // namespace clrig::layer
