// Chooses the frames of a crash's stack that tell it from other crashes, and are the same in every run.
#pragma once

#include "harness/process/crash_tracer.hpp"

namespace clrig {

// The names of the top few frames, and then of the OpenCL call that the thread was in, if any. Empty if the
// stack has only frames of the C library, the ICD loader and clrig's layer.
std::vector<std::string> top_frames(const ProcessCrash& crash);

}  // namespace clrig
