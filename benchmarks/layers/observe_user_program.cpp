#include "benchmarks/layers/observe_user_program.hpp"

#include <cstdlib>
#include <ctime>
#include <thread>

#include "benchmarks/layers/device_filter.hpp"
#include "benchmarks/layers/observe_activity.hpp"
#include "benchmarks/layers/observe_devices.hpp"
#include "benchmarks/layers/observe_kernels.hpp"
#include "harness/protocol/opencl_names.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

const int first_process = process_id();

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
  if (process_id() == first_process) poll_kernels();
}

// Tells a program that chose to exit from one that a driver ended.
void note_exit() {
  const auto& slots = progress_page().slots;
  const int thread = thread_id();
  const auto own = std::ranges::find(slots, thread, &Slot::thread);
  const bool is_in_call = own != slots.end() ? own->is_in_call() : thread != process_id();
  if (process_id() == first_process)
    (is_in_call ? execution().exited_in_call : execution().exited_outside_call) = true;
}

std::atomic<std::clock_t> cpu_time_at_failure;

// A test ends once it has seen the error that it provoked. A program that moves to the CPU has its work to
// do.
void note_exit_after_failure() {
  constexpr std::clock_t most_cpu_time = CLOCKS_PER_SEC / 5;
  if (process_id() == first_process)
    execution().exited_soon_after_failure = std::clock() - cpu_time_at_failure < most_cpu_time;
}

// Keeps the first failure, except that one which may be deliberate gives way to one that cannot be.
void keep_failure(FirstFailure& kept, const FailedCall& failed) {
  const Execution& seen = execution();
  if (const auto earlier = kept.get();
      earlier && seen.may_be_deliberate(*earlier) && !seen.may_be_deliberate(failed))
    kept.forget();
  kept.offer(failed.call, failed.code, failed.phase, failed.from_event);
}

decltype(cl_icd_dispatch::clSetUserEventStatus) next_set_user_event_status = nullptr;

cl_int set_user_event_status(cl_event event, cl_int status) {
  // Read first, since a write would make threads that call this at once wait for each other.
  if (status < 0 && !execution().has_failed_user_event) execution().has_failed_user_event = true;
  return next_set_user_event_status(event, status);
}

// A library's destructor runs after all exit handlers, the driver's among them.
[[gnu::destructor]] void end_program() {
  if (next_set_user_event_status != nullptr) wait_for_faulted_thread();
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

void follow_user_program(cl_icd_dispatch& table) {
  follow_builds(table);
  next_set_user_event_status = std::exchange(table.clSetUserEventStatus, set_user_event_status);
  std::atexit(note_exit);
}

UserProgramCall::UserProgramCall(std::string_view name)
    : name_(name),
      phase_(phase_of_call(name)),
      is_work_(phase_ == Phase::measure),
      is_needed_(phase_ < Phase::context || name.starts_with("clCreate") || phase_ == Phase::build ||
                 is_work_),
      creates_context_(name.starts_with("clCreateContext")),
      clears_failure_(name == "clGetDeviceIDs" || creates_context_ || name == "clBuildProgram" ||
                      name == "clLinkProgram") {}

void UserProgramCall::begin() {
  wait_while_held();
}

void UserProgramCall::end(cl_int code) const {
  Execution& seen = execution();
  // Once there is a context, a failed search for further platforms or devices is not a failure. After the
  // first launch, only another launch shows that the program has recovered from one.
  const bool starting = seen.first_launch == 0;
  if (code == CL_SUCCESS) {
    if (creates_context_) seen.has_context = true;
    const auto recent_failure = starting && clears_failure_ ? seen.recent_failure.get() : std::nullopt;
    if (recent_failure && recent_failure->phase <= phase_) seen.recent_failure.forget();
  } else if (is_needed_ && (!seen.has_context || phase_ >= Phase::context)) {
    const FailedCall failed{std::string(name_), code, phase_};
    keep_failure(seen.recent_failure, failed);
    if (is_work_) keep_failure(seen.failed_work, failed);
    // Registered this late so that it runs before the driver's handlers, whose time is not the program's.
    [[maybe_unused]] static const int registered = std::atexit(note_exit_after_failure);
    cpu_time_at_failure = std::clock();
    seen.exited_soon_after_failure = false;
  }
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

void note_launch(cl_command_queue queue, cl_kernel kernel) {
  // For a program that waits by callbacks. Registered after the driver's own, so that it runs before them.
  [[maybe_unused]] static const int registered = std::atexit(poll_at_exit);
  count_launch(kernel);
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
