// Checked OpenCL calls and owning handles. Every call shows on the progress page under its own name.
//
// This is the C API and not the Khronos C++ bindings, because those make calls of their own (version
// queries, retains) and ignore errors on release, and here each call is evidence.
#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "benchmarks/worker/failure.hpp"
#include "harness/protocol/progress.hpp"

// Names an API function for the templates below: cl::call(CL(clFinish), queue).
#define CL(function) ::clrig::cl::Function(#function, function)

namespace clrig::cl {

template <class Pointer>
struct Function {
  Function(const char* its_name, Pointer its_pointer) : name(its_name), pointer(its_pointer) {}
  const char* name;
  Pointer pointer;
};

// `detail` is added to the message.
[[noreturn]] void fail(const char* call, cl_int code, const std::string& detail = {});

// Unchecked: returns what the function returns.
// Inlined, so that publishing the name is a few stores.
template <class Pointer, class... Arguments>
[[gnu::always_inline]] inline auto attempt(Function<Pointer> function, Arguments... arguments) {
  const InFlight in_flight(function.name);
  return function.pointer(arguments...);
}

template <class Pointer, class... Arguments>
[[gnu::always_inline]] inline void call(Function<Pointer> function, Arguments... arguments) {
  if (const cl_int code = attempt(function, arguments...); code != CL_SUCCESS) fail(function.name, code);
}

// A destructor cannot throw, so a failed release is kept until check_releases() is called. After a failure
// nothing is released: calling a broken driver again could hide the first fault behind a second.
class Release {
 public:
  void operator()(cl_context context) const { release(CL(clReleaseContext), context); }
  void operator()(cl_command_queue queue) const { release(CL(clReleaseCommandQueue), queue); }
  void operator()(cl_program program) const { release(CL(clReleaseProgram), program); }
  void operator()(cl_kernel kernel) const { release(CL(clReleaseKernel), kernel); }
  void operator()(cl_mem memory) const { release(CL(clReleaseMemObject), memory); }
  void operator()(cl_sampler sampler) const { release(CL(clReleaseSampler), sampler); }
  void operator()(cl_event event) const { release(CL(clReleaseEvent), event); }

 private:
  friend void check_releases();

  template <class Pointer, class Raw>
  static void release(Function<Pointer> function, Raw raw) {
    if (std::uncaught_exceptions() > 0 || last_code != CL_SUCCESS) return;
    last_code = attempt(function, raw);
    last_call = function.name;
  }

  static inline thread_local const char* last_call = nullptr;
  static inline thread_local cl_int last_code = CL_SUCCESS;
};

inline void check_releases() {
  if (Release::last_code != CL_SUCCESS) fail(Release::last_call, Release::last_code);
}

template <class Raw>
using Handle = std::unique_ptr<std::remove_pointer_t<Raw>, Release>;

// For the clCreate functions; supplies their last argument.
template <class Pointer, class... Arguments>
auto create(Function<Pointer> function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  auto* raw = attempt(function, arguments..., &code);
  if (code != CL_SUCCESS) fail(function.name, code);
  if (raw == nullptr) fail(function.name, code, "but no object");
  return Handle<decltype(raw)>(raw);
}

// For the functions whose arguments end in (capacity, array, count), and that return `none` if there are no
// items.
template <class Item, class Pointer, class... Leading>
std::vector<Item> list(cl_int none, Function<Pointer> function, Leading... leading) {
  cl_uint count = 0;
  const cl_int code = attempt(function, leading..., 0U, nullptr, &count);
  if (code == none || (code == CL_SUCCESS && count == 0)) return {};
  if (code != CL_SUCCESS) fail(function.name, code);
  std::vector<Item> items(count);
  call(function, leading..., count, items.data(), nullptr);
  return items;
}

// For the clGet...Info functions; `query` is their arguments up to the parameter's name.
template <class T, class Pointer, class... Query>
T info(Function<Pointer> function, Query... query) {
  T value{};
  call(function, query..., sizeof(T), static_cast<void*>(&value), nullptr);
  return value;
}

template <class T, class Pointer, class... Query>
std::optional<T> optional_info(Function<Pointer> function, Query... query) {
  T value{};
  if (attempt(function, query..., sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

template <class Pointer, class... Query>
std::string text_info(Function<Pointer> function, Query... query) {
  std::size_t size = 0;
  call(function, query..., std::size_t{0}, nullptr, &size);
  std::string text(size + 1, '\0');
  call(function, query..., size, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

}  // namespace clrig::cl
