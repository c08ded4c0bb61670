// Emulates OpenGL sharing on drivers that lack it.

#include <dlfcn.h>

#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/layers/emulate.hpp"
#include "benchmarks/layers/queries.hpp"
#include "harness/os/system.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig::layer {
namespace {

// The layer builds where there are no OpenGL headers, and uses the OpenGL that the program has loaded.
constexpr cl_GLenum copy_buffer = 0x8f36;
constexpr cl_GLenum buffer_size = 0x8764;
constexpr cl_GLenum wait_failed = 0x911d;

template <class Result = void, class... Arguments>
Result gl(const char* name, Arguments... arguments) {
  using Finder = void* (*)(const char*);
  void* finder = ::dlsym(RTLD_DEFAULT, "eglGetProcAddress");
  if (finder == nullptr) finder = ::dlsym(RTLD_DEFAULT, "glXGetProcAddressARB");
  if (finder == nullptr) return Result();
  return reinterpret_cast<Result (*)(Arguments...)>(reinterpret_cast<Finder>(finder)(name))(arguments...);
}

// Leaves the program's own binding as it was.
void with_bound(cl_GLuint buffer, auto use) {
  cl_GLint before = 0;
  gl("glGetIntegerv", copy_buffer, &before);
  gl("glBindBuffer", copy_buffer, buffer);
  use();
  gl("glBindBuffer", copy_buffer, static_cast<cl_GLuint>(before));
}

struct Shared {
  cl_GLuint buffer = 0;
  std::vector<char> bytes;
  bool acquired = false;
};

struct State {
  cl_icd_dispatch driver{};
  std::mutex mutex;
  std::set<cl_context> contexts;
  std::map<cl_mem, Shared> buffers;
};

// Never freed: calls may arrive while the process exits.
State& state() {
  static auto* const all = new State;
  return *all;
}

bool shares(cl_context context) {
  const std::scoped_lock lock(state().mutex);
  return state().contexts.contains(context);
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size) {
  const auto ask = state().driver.clGetDeviceInfo;
  if (name != CL_DEVICE_EXTENSIONS) return ask(device, name, room, value, size);
  size_t length = 0;
  if (const cl_int code = ask(device, name, 0, nullptr, &length); code != CL_SUCCESS) return code;
  std::string list(length + 1, '\0');
  if (const cl_int code = ask(device, name, length, list.data(), nullptr); code != CL_SUCCESS) return code;
  list.resize(list.find('\0'));
  list += " cl_khr_gl_event";
  if (environment_variable(sharing_variable) != "unlisted") list += " cl_khr_gl_sharing";
  return answer(list.c_str(), list.size() + 1, room, value, size);
}

// Lists every device, since the emulation copies and so works on any.
cl_int gl_context_info(const cl_context_properties* properties, cl_gl_context_info name, size_t room,
                       void* value, size_t* size) {
  cl_platform_id platform = platform_in(properties);
  if (platform == nullptr) return CL_INVALID_PLATFORM;
  auto devices = devices_of(platform);
  if (name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR && !devices.empty()) devices.resize(1);
  return answer(static_cast<const void*>(devices.data()), devices.size() * sizeof(cl_device_id), room, value,
                size);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          void (*notify)(const char*, const void*, size_t, void*), void* data,
                          cl_int* error) {
  std::vector<cl_context_properties> others;
  int of_gl = 0;
  for (; properties != nullptr && properties[0] != 0; properties += 2) {
    const auto name = properties[0];
    if (name == CL_GL_CONTEXT_KHR || name == CL_EGL_DISPLAY_KHR || name == CL_GLX_DISPLAY_KHR) {
      of_gl += properties[1] != 0 ? 1 : 0;
    } else {
      others.insert(others.end(), {name, properties[1]});
    }
  }
  // The properties must give both an OpenGL context and its display, or neither.
  if (of_gl != 0 && of_gl != 2) return refuse(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, error);
  if (!others.empty()) others.push_back(0);
  cl_context context = state().driver.clCreateContext(others.empty() ? nullptr : others.data(), count,
                                                      devices, notify, data, error);
  const std::scoped_lock lock(state().mutex);
  state().contexts.erase(context);
  if (context != nullptr && of_gl != 0) state().contexts.insert(context);
  return context;
}

cl_mem create_from_gl(cl_context context, cl_mem_flags flags, cl_GLuint buffer, cl_int* error) {
  if (!shares(context)) return refuse(CL_INVALID_CONTEXT, error);
  cl_GLint bytes = 0;
  if (gl<unsigned char>("glIsBuffer", buffer) != 0)
    with_bound(buffer, [&] { gl("glGetBufferParameteriv", copy_buffer, buffer_size, &bytes); });
  if (bytes <= 0) return refuse(CL_INVALID_GL_OBJECT, error);
  cl_mem memory = state().driver.clCreateBuffer(context, flags, static_cast<size_t>(bytes), nullptr, error);
  const std::scoped_lock lock(state().mutex);
  if (memory != nullptr) state().buffers[memory] = {buffer, std::vector<char>(static_cast<size_t>(bytes))};
  return memory;
}

cl_int copy(cl_command_queue queue, cl_mem memory, bool acquire) {
  const std::scoped_lock lock(state().mutex);
  const auto found = state().buffers.find(memory);
  if (found == state().buffers.end()) return CL_INVALID_GL_OBJECT;
  Shared& shared = found->second;
  if (std::exchange(shared.acquired, acquire) == acquire) return CL_INVALID_OPERATION;

  const auto copy_in_gl = [&](const char* function) {
    with_bound(shared.buffer, [&] {
      gl(function, copy_buffer, std::ptrdiff_t{0}, std::ssize(shared.bytes), shared.bytes.data());
    });
  };
  const size_t bytes = shared.bytes.size();
  if (acquire) {
    copy_in_gl("glGetBufferSubData");
    return state().driver.clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, bytes, shared.bytes.data(), 0,
                                               nullptr, nullptr);
  }
  const cl_int code = state().driver.clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes,
                                                         shared.bytes.data(), 0, nullptr, nullptr);
  if (code == CL_SUCCESS) copy_in_gl("glBufferSubData");
  return code;
}

template <bool Acquire>
cl_int hand_over(cl_command_queue queue, cl_uint count, const cl_mem* objects, cl_uint waits,
                 const cl_event* wait_for, cl_event* event) {
  cl_int code = waits > 0 ? state().driver.clWaitForEvents(waits, wait_for) : CL_SUCCESS;
  for (cl_mem memory : std::span(objects, count)) {
    if (code == CL_SUCCESS) code = copy(queue, memory, Acquire);
  }
  if (code != CL_SUCCESS || event == nullptr) return code;
  return state().driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr, event);
}

cl_event create_event(cl_context context, cl_GLsync fence, cl_int* error) {
  if (!shares(context)) return refuse(CL_INVALID_CONTEXT, error);
  if (gl<cl_GLenum>("glClientWaitSync", fence, 0U, ~cl_ulong{0}) == wait_failed)
    return refuse(CL_INVALID_GL_OBJECT, error);
  cl_event event = state().driver.clCreateUserEvent(context, error);
  if (event != nullptr) state().driver.clSetUserEventStatus(event, CL_COMPLETE);
  return event;
}

void* function_address(cl_platform_id platform, const char* name) {
  if (std::strcmp(name, "clGetGLContextInfoKHR") == 0) return reinterpret_cast<void*>(gl_context_info);
  if (std::strcmp(name, "clCreateEventFromGLsyncKHR") == 0) return reinterpret_cast<void*>(create_event);
  return state().driver.clGetExtensionFunctionAddressForPlatform(platform, name);
}

}  // namespace

void imitate_gl_sharing(cl_icd_dispatch& table) {
  state().driver = table;
  table.clGetDeviceInfo = device_info;
  table.clGetExtensionFunctionAddressForPlatform = function_address;
  table.clGetGLContextInfoKHR = gl_context_info;
  table.clCreateContext = create_context;
  table.clCreateFromGLBuffer = create_from_gl;
  table.clEnqueueAcquireGLObjects = hand_over<true>;
  table.clEnqueueReleaseGLObjects = hand_over<false>;
  table.clCreateEventFromGLsyncKHR = create_event;
}

}  // namespace clrig::layer
