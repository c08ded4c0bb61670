// Lists the kernels and builds of a user's program, and keeps the source, options and log of a build that
// fails. See harness/protocol/program_activity.hpp.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Hooks the calls in `table` that build a program.
void follow_builds(cl_icd_dispatch& table);

void count_launch(cl_kernel kernel);

}  // namespace clrig::layer
