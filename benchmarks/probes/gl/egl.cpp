#define EGL_EGLEXT_PROTOTYPES
#define EGL_NO_X11
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "benchmarks/probes/gl/display.hpp"
#include "benchmarks/probes/gl/lazy_function.hpp"
#include "benchmarks/worker/devices.hpp"

#define EGL(function) CLRIG_LAZY(global_symbol, function)
#define EGL_EXTENSION(function) CLRIG_LAZY(find_in_egl, function)

namespace clrig {
namespace {

void* find_in_egl(const char* name) {
  return reinterpret_cast<void*>(EGL(eglGetProcAddress).pointer(name));
}

// EGL's functions all return zero or null when they fail.
template <class Pointer, class... Arguments>
auto call_egl(cl::Function<Pointer> function, Arguments... arguments) {
  const auto result = cl::attempt(function, arguments...);
  if (result != decltype(result){}) return result;
  const EGLint code = EGL(eglGetError).pointer();
  throw WorkFailed(function.name, code, fmt::format("{} failed with {:#x}", function.name, code));
}

// Ranks how well an EGL device matches the OpenCL device; lower is better.
int distance(EGLDeviceEXT candidate, const std::string& device) {
  const std::string extensions = call_egl(EGL_EXTENSION(eglQueryDeviceStringEXT), candidate, EGL_EXTENSIONS);
  if (has_extension(extensions, "EGL_EXT_device_persistent_id")) {
    Uuid uuid{};
    EGLint size = 0;
    cl::attempt(EGL_EXTENSION(eglQueryDeviceBinaryEXT), candidate, EGL_DEVICE_UUID_EXT, EGLint{sizeof uuid},
                uuid.data(), &size);
    if (id_of(uuid) == device) return 0;
  }
  if (has_extension(extensions, "EGL_EXT_device_drm")) {
    const char* node =
        cl::attempt(EGL_EXTENSION(eglQueryDeviceStringEXT), candidate, EGL_DRM_DEVICE_FILE_EXT);
    const fs::path card = "/sys/class/drm" / fs::path(node != nullptr ? node : "").filename() / "device";
    std::error_code ignored;
    const std::string pci_address = fs::canonical(card, ignored).filename();
    if (!pci_address.empty() && device.starts_with(pci_address)) return 0;
  }
  return has_extension(extensions, "EGL_MESA_device_software") == is_cpu_id(device) ? 1 : 2;
}

EGLDisplay open_display(const std::string& device) {
  const char* offered = cl::attempt(EGL(eglQueryString), EGL_NO_DISPLAY, EGL_EXTENSIONS);
  require_extension(offered != nullptr ? offered : "", "EGL_EXT_platform_device", "this host's EGL");
  std::vector<EGLDeviceEXT> candidates(64);
  EGLint count = 0;
  call_egl(EGL_EXTENSION(eglQueryDevicesEXT), static_cast<EGLint>(candidates.size()), candidates.data(),
           &count);
  candidates.resize(static_cast<std::size_t>(count));
  if (candidates.empty()) throw WorkFailed("eglQueryDevicesEXT", 0, "EGL has no devices");
  std::ranges::stable_sort(candidates, {}, [&](EGLDeviceEXT one) { return distance(one, device); });

  // Mesa lists the GPUs that it has no driver for, too.
  EGLDisplay display = EGL_NO_DISPLAY;
  for (EGLDeviceEXT candidate : candidates) {
    display = call_egl(EGL_EXTENSION(eglGetPlatformDisplayEXT), EGLenum{EGL_PLATFORM_DEVICE_EXT}, candidate,
                       nullptr);
    if (candidate == candidates.back()) call_egl(EGL(eglInitialize), display, nullptr, nullptr);
    if (candidate == candidates.back() || cl::attempt(EGL(eglInitialize), display, nullptr, nullptr) != 0)
      break;
  }
  return display;
}

}  // namespace

GlContext open_egl(const std::string& device) {
  open_library("libEGL.so.1");
  EGLDisplay display = open_display(device);
  call_egl(EGL(eglBindAPI), EGLenum{EGL_OPENGL_API});

  constexpr std::array<EGLint, 5> wanted{EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                         EGL_OPENGL_BIT, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  call_egl(EGL(eglChooseConfig), display, wanted.data(), &config, 1, &count);
  if (count == 0) throw WorkFailed("eglChooseConfig", 0, "EGL has no configuration for OpenGL");
  constexpr std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
                                          EGL_NONE};
  EGLContext context = call_egl(EGL(eglCreateContext), display, config, EGL_NO_CONTEXT, version.data());
  call_egl(EGL(eglMakeCurrent), display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);

  return {find_in_egl,
          {CL_GL_CONTEXT_KHR, reinterpret_cast<cl_context_properties>(context), CL_EGL_DISPLAY_KHR,
           reinterpret_cast<cl_context_properties>(display)},
          [=] {
            call_egl(EGL(eglMakeCurrent), display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
            call_egl(EGL(eglDestroyContext), display, context);
            call_egl(EGL(eglTerminate), display);
          }};
}

}  // namespace clrig
