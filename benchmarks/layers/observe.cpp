#include "benchmarks/layers/observe.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "benchmarks/layers/observe_devices.hpp"
#include "benchmarks/layers/observe_kernels.hpp"
#include "benchmarks/layers/observe_user_program.hpp"
#include "harness/protocol/opencl_names.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

// Programs query a driver to learn what it supports, so these errors are not failures.
bool is_capability_query(std::string_view call, cl_int code) {
  return call.starts_with("clGet") &&
         (code == CL_INVALID_VALUE || code == CL_DEVICE_NOT_FOUND || code == CL_PROFILING_INFO_NOT_AVAILABLE);
}

// Kernels are polled after these calls, since the program may then know that one has ended, or may make no
// further call.
bool may_follow_kernels(std::string_view call) {
  constexpr std::array<std::string_view, 9> beginnings{
      "clFinish",     "clWaitForEvents", "clGetEvent",   "clEnqueueRead",        "clEnqueueWrite",
      "clEnqueueMap", "clEnqueueSVM",    "clReleaseMem", "clReleaseCommandQueue"};
  return std::ranges::any_of(beginnings, [&](std::string_view start) { return call.starts_with(start); });
}

decltype(cl_icd_dispatch::clCreateBuffer) next_create_buffer = nullptr;

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* code) {
  cl_mem buffer = next_create_buffer(context, flags, size, host, code);
  if (buffer != nullptr) progress().counts().buffer_bytes += size;
  return buffer;
}

// Watches one entry of the table.
template <auto Entry, class Function>
struct Watch;

template <auto Entry, class Result, class... Arguments>
struct Watch<Entry, Result (*)(Arguments...)> {
  static inline Result (*next)(Arguments...) = nullptr;
  static inline std::string_view name;
  static inline bool polls_kernels = false;
  static inline bool builds = false;
  static inline UserProgramCall of_user_program;

  static void conclude(cl_int code) {
    if (code != CL_SUCCESS && !is_capability_query(name, code))
      progress_page().observed.failure.offer(name, code, worker_phase(), false);
    if (polls_kernels) poll_kernels();
    if (is_user_program()) of_user_program.end(code);
  }

  static Result call(Arguments... arguments) {
    if (is_user_program()) UserProgramCall::begin();
    progress_page().observed.calls.fetch_add(1, std::memory_order_relaxed);
    // A library may make its context and build its programs within one call, where no worker can mark it.
    if (builds && progress().phase() == Phase::context) progress().enter(Phase::build);
    const InFlight in_flight(name);
    if constexpr (std::is_pointer_v<Result>) {
      // The code goes to the last argument, which the program may have left null.
      cl_int code = CL_SUCCESS;
      cl_int* wanted = std::exchange(std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)), &code);
      Result object = next(arguments...);
      if (wanted != nullptr) *wanted = code;
      if constexpr (std::is_same_v<Result, cl_context>) {
        if (object != nullptr) count_context(object);
      } else if constexpr (std::is_same_v<Result, cl_mem>) {
        if (object != nullptr && is_user_program()) note_memory(object);
      }
      conclude(code);
      return object;
    } else {
      const cl_int code = next(arguments...);
      conclude(code);
      return code;
    }
  }
};

template <auto Entry>
void watch(cl_icd_dispatch& table, std::string_view name) {
  if (table.*Entry == nullptr) return;
  using EntryWatch = Watch<Entry, std::remove_reference_t<decltype(table.*Entry)>>;
  EntryWatch::name = name;
  EntryWatch::polls_kernels = may_follow_kernels(name) || (is_user_program() && name == "clReleaseEvent");
  EntryWatch::of_user_program = UserProgramCall(name);
  EntryWatch::builds = name.starts_with("clCreateProgram");
  EntryWatch::next = std::exchange(table.*Entry, &EntryWatch::call);
}

}  // namespace

void observe(cl_icd_dispatch& table) {
  follow_kernels(table);
  if (is_user_program()) follow_user_program(table);
  next_create_buffer = std::exchange(table.clCreateBuffer, create_buffer);
#define CLRIG_WATCH(name) watch<&cl_icd_dispatch::name>(table, #name);
  CLRIG_OPENCL_CALLS(CLRIG_WATCH)
  CLRIG_FURTHER_CALLS(CLRIG_WATCH)
#undef CLRIG_WATCH
}

}  // namespace clrig::layer
