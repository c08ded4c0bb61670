// Records a program's OpenCL calls on the progress page, and changes nothing that the program can see. The
// layer's own queries go to below(), so that they are neither counted nor affected by planted faults.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Puts the observer above whatever `table` holds.
void observe(cl_icd_dispatch& table);

}  // namespace clrig::layer
