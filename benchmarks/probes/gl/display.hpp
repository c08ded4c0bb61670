// Makes an OpenGL 3.3 context with no window, through EGL or GLX, and makes it current on this thread.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/worker/opencl.hpp"

namespace clrig {

struct GlContext {
  // Finds OpenGL's functions.
  void* (*find)(const char* name);
  // What clCreateContext needs to share with it.
  std::vector<cl_context_properties> sharing;
  std::function<void()> close;
};

// On the EGL device that is most like the OpenCL device of that id. It makes no OpenCL call.
GlContext open_egl(const std::string& device);
// On $DISPLAY.
GlContext open_glx();

}  // namespace clrig
