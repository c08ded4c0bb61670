#include <CL/cl_gl.h>
#include <fmt/format.h>

#include <array>

#include "benchmarks/probes/gl/display.hpp"
#include "benchmarks/probes/gl/lazy_function.hpp"

// Last, since X11 makes macros of common words.
#define GLX_GLXEXT_PROTOTYPES
#include <GL/glx.h>

#define GLX(function) CLRIG_LAZY(global_symbol, function)

namespace clrig {
namespace {

void* find_in_glx(const char* name) {
  return reinterpret_cast<void*>(GLX(glXGetProcAddressARB).pointer(reinterpret_cast<const GLubyte*>(name)));
}

// These all return zero or null when they fail. The server's errors end the process, with Xlib's own message.
template <class Pointer, class... Arguments>
auto call_glx(cl::Function<Pointer> function, Arguments... arguments) {
  const auto result = cl::attempt(function, arguments...);
  if (result == decltype(result){})
    throw WorkFailed(function.name, 0, fmt::format("{} failed", function.name));
  return result;
}

}  // namespace

GlContext open_glx() {
  if (!environment_variable("DISPLAY")) throw unsupported("GLX needs a DISPLAY, and none is set");
  open_library("libX11.so.6");
  open_library("libGL.so.1");
  Display* display = call_glx(GLX(XOpenDisplay), nullptr);

  // Any configuration will do: the context draws to its own framebuffer, and needs no window.
  int count = 0;
  GLXFBConfig* configs = call_glx(GLX(glXGetFBConfigs), display, DefaultScreen(display), &count);
  if (count == 0) throw WorkFailed("glXGetFBConfigs", 0, "GLX has no configurations");
  constexpr std::array version{GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, 0};
  GLXContext context = call_glx(CLRIG_LAZY(find_in_glx, glXCreateContextAttribsARB), display, *configs,
                                nullptr, True, version.data());
  cl::attempt(GLX(XFree), static_cast<void*>(configs));
  call_glx(GLX(glXMakeContextCurrent), display, GLXDrawable{}, GLXDrawable{}, context);

  return {find_in_glx,
          {CL_GL_CONTEXT_KHR, reinterpret_cast<cl_context_properties>(context), CL_GLX_DISPLAY_KHR,
           reinterpret_cast<cl_context_properties>(display)},
          [=] {
            call_glx(GLX(glXMakeContextCurrent), display, GLXDrawable{}, GLXDrawable{}, nullptr);
            cl::attempt(GLX(glXDestroyContext), display, context);
            cl::attempt(GLX(XCloseDisplay), display);
          }};
}

}  // namespace clrig
