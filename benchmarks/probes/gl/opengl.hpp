// Checked OpenGL calls, which show on the progress page as OpenCL's do.
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include "benchmarks/probes/gl/display.hpp"
#include "benchmarks/probes/gl/lazy_function.hpp"

// Names a function for gl::call.
#define GL(function) CLRIG_LAZY(::clrig::gl::find, function)

namespace clrig::gl {

// GlContext::find of the process's one context. Set it before any call.
inline void* (*find)(const char* name) = nullptr;

void check(const char* call);

// The arguments convert as in a plain call, which OpenGL's untyped constants need.
template <class Result, class... Parameters>
Result call(cl::Function<Result (*)(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
  const InFlight in_flight(function.name);
  if constexpr (std::is_void_v<Result>) {
    function.pointer(arguments...);
    check(function.name);
  } else {
    Result result = function.pointer(arguments...);
    check(function.name);
    return result;
  }
}

// For the glGen functions.
template <class Pointer>
GLuint generate(cl::Function<Pointer> function) {
  GLuint name = 0;
  gl::call(function, 1, &name);
  return name;
}

// A buffer for pixels on their way to a texture. `data` may be null.
GLuint make_pixel_buffer(std::size_t bytes, const void* data);

std::string text(GLenum name);
// Separated by spaces.
std::string extensions();

}  // namespace clrig::gl
