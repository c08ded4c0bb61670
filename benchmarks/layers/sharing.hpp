// Emulates OpenGL sharing on drivers that lack it.
#pragma once

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// Provides cl_khr_gl_sharing for buffers, and cl_khr_gl_event, by copying: from OpenGL at an acquire, and
// back at a release. Both block, and need OpenGL's context to be current on the calling thread.
void imitate_gl_sharing(cl_icd_dispatch& table);

}  // namespace clrig::layer
