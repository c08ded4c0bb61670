// The ways for OpenGL to read what OpenCL wrote: one for each value of the axis `path`.
#pragma once

#include <functional>

#include "benchmarks/probes/gl/opengl.hpp"
#include "benchmarks/worker/session.hpp"

namespace clrig {

// Its functions are called in this order in each frame.
class InteropBuffer {
 public:
  InteropBuffer() = default;
  InteropBuffer(const InteropBuffer&) = delete;
  InteropBuffer& operator=(const InteropBuffer&) = delete;
  virtual ~InteropBuffer() = default;

  // Keeps OpenCL from overwriting what OpenGL is still reading.
  virtual void leave_gl() = 0;
  // Returns the buffer for the last kernel to write.
  virtual const Buffer& acquire() = 0;
  virtual void release() = 0;
  // Called after the flush. Returns the buffer for OpenGL to read, synchronised so that it cannot read too
  // early.
  virtual GLuint enter_gl() = 0;

  // Called once OpenCL and OpenGL are idle, before the destructor.
  virtual void close() {}
};

struct InteropSetup {
  FoundDevice device;
  const GlContext* gl;
  std::size_t bytes;
  // Whether each side waits for the other by events or semaphores, or else by finishing.
  bool by_event;
  std::function<void(Facts)> note;
};

struct InteropPath {
  // Throws `unsupported` if an extension is missing. Returns the properties that OpenCL's context needs.
  std::vector<cl_context_properties> (*check_support)(const InteropSetup&);
  std::unique_ptr<InteropBuffer> (*open)(const InteropSetup&, Session&);
};

extern const InteropPath external_memory;
extern const InteropPath gl_sharing;
extern const InteropPath host_copy;

// The part of external_memory that needs no OpenCL.
void try_external_memory_in_gl(std::size_t bytes, bool by_event);

// An extension's function, for cl::call.
#define CL_EXTENSION(platform, function) \
  CLRIG_LAZY([&](const char* name) { return extension_function(platform, name); }, function)

}  // namespace clrig
