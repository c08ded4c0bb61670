#include "benchmarks/layers/observe_user_program.hpp"

#include <thread>

#include "benchmarks/layers/device_filter.hpp"
#include "benchmarks/layers/observe_devices.hpp"
#include "benchmarks/layers/observe_kernels.hpp"
#include "harness/protocol/opencl_names.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

const int first_process = ::getpid();

Execution& execution() {
  return progress_page().user_program.execution;
}

Clock::rep now() {
  return Clock::now().time_since_epoch().count();
}

void set_once(std::atomic<Clock::rep>& time) {
  if (Clock::rep unset = 0; time == unset) time.compare_exchange_strong(unset, now());
}

void wait_while_held() {
  while (execution().held && execution().hold) std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

// Not in a forked child, which has none of the driver's threads.
void poll_at_exit() {
  if (::getpid() == first_process) poll_kernels();
}

void track_peak_memory() {
  Execution& seen = execution();
  if (seen.first_result == 0) return;
  const std::uint64_t live = seen.live_bytes;
  if (live > seen.peak_bytes) seen.peak_bytes = live;
  if (seen.hold && live >= seen.hold_at_bytes) seen.held = true;
}

}  // namespace

bool is_user_program() {
  static const bool user_program = progress_page().user_program.present;
  return user_program;
}

UserProgramCall::UserProgramCall(std::string_view name)
    : name_(name),
      phase_(phase_of_call(name)),
      is_work_(phase_ == Phase::measure),
      is_needed_(phase_ < Phase::context || name.starts_with("clCreate") || phase_ == Phase::build ||
                 is_work_),
      clears_failure_(name == "clGetDeviceIDs" || name.starts_with("clCreateContext") ||
                      name == "clBuildProgram" || name == "clLinkProgram") {}

void UserProgramCall::begin() {
  wait_while_held();
}

void UserProgramCall::end(cl_int code) const {
  Execution& seen = execution();
  // After the first launch, a failed search for further platforms or devices is not a failure, and only
  // another launch shows that the program has recovered from one.
  const bool starting = seen.first_launch == 0;
  if (code != CL_SUCCESS) {
    if (is_needed_ && (starting || phase_ >= Phase::context))
      seen.recent_failure.offer(name_, code, phase_, false);
    if (is_work_) seen.failed_work.offer(name_, code, phase_, false);
  } else if (const auto recent_failure =
                 starting && clears_failure_ ? seen.recent_failure.get() : std::nullopt) {
    if (recent_failure->phase <= phase_) seen.recent_failure.forget();
  }
  ++seen.calls_returned;
  track_peak_memory();
  wait_while_held();
}

void note_memory(cl_mem memory) {
  // A sub-buffer, or an image over a buffer, has no memory of its own.
  cl_mem owner = nullptr;
  below().clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), static_cast<void*>(&owner),
                             nullptr);
  if (owner != nullptr) return;
  std::size_t bytes = 0;
  below().clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  const auto forget = [](cl_mem /*memory*/, void* size) {
    execution().live_bytes -= reinterpret_cast<std::uintptr_t>(size);
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the size travels in place of a pointer
  if (below().clSetMemObjectDestructorCallback(memory, forget, reinterpret_cast<void*>(bytes)) == CL_SUCCESS)
    execution().live_bytes += bytes;
}

void note_launch(cl_command_queue queue) {
  // For a program that waits by callbacks. Registered after the driver's own, so that it runs before them.
  [[maybe_unused]] static const int registered = std::atexit(poll_at_exit);
  set_once(execution().first_launch);
  execution().recent_failure.forget();
  if (!is_shown(root_device_of(queue))) execution().other_device = true;
}

void note_kernel_end(const char* call, cl_int status) {
  if (status != CL_COMPLETE) {
    execution().failed_kernel.offer(call, status, Phase::measure, true);
    return;
  }
  set_once(execution().first_result);
  execution().last_result = now();
}

}  // namespace clrig::layer
