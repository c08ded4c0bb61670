// The part of the progress page about the user's program. The program shares the page of the worker that runs
// it; the layer, the worker and the harness all use this part.
#pragma once

#include <atomic>

#include "harness/protocol/observed.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// For the layer: the driver's library, and the ids of the devices to show, separated by spaces.
inline constexpr const char* user_program_driver_variable = "CLRIG_DRIVER";
inline constexpr const char* user_program_devices_variable = "CLRIG_DEVICES";

// The `check` of a program that ended by itself with another status than the expected one.
inline constexpr const char* exit_status_check = "status";
// The `check` of a program that went on without OpenCL after an error.
inline constexpr const char* gave_up_check = "gave-up";
// The `check` of a program that ended because of a timed signal, as it should.
inline constexpr const char* timed_signal_check = "timed-signal";
// How a worker reports that the layer was not loaded: as a `check` if that ends the trial, and otherwise as a
// warning.
inline constexpr const char* unobserved_check = "unobserved";
inline constexpr const char* unobserved_warning =
    "unobserved: clrig's layer was not loaded, so nothing shows that kernels ran, or on which device";

// What the layer has seen of one execution, beyond Observed.
struct Execution {
  // Whether a test could have caused the error on purpose, by a bad argument, a bad source or a user event. A
  // lack of devices, compilers or memory is the driver's own.
  [[nodiscard]] bool may_be_deliberate(const FailedCall& failed) const;

  std::atomic<bool> has_context;
  std::atomic<bool> has_built;
  std::atomic<bool> has_failed_user_event;
  // How its processes have called exit(): from a thread in a call or one of the driver's, or from another.
  std::atomic<bool> exited_in_call;
  std::atomic<bool> exited_outside_call;
  // The process with the latest failed call then exited with hardly any more use of the processor.
  std::atomic<bool> exited_soon_after_failure;
  // When a kernel was first enqueued, and when one was first and last seen complete.
  std::atomic<Clock::rep> first_launch;
  std::atomic<Clock::rep> first_result;
  std::atomic<Clock::rep> last_result;
  // The size of the program's memory objects now, and their peak since its first kernel completed.
  std::atomic<std::uint64_t> live_bytes;
  std::atomic<std::uint64_t> peak_bytes;
  // The first kernel whose event failed, and the first launch, transfer or wait that did.
  FirstFailure failed_kernel;
  FirstFailure failed_work;
  // The first call to fail since the last kernel was enqueued.
  FirstFailure recent_failure;
  // The loader did not offer the driver, or the driver did not offer the device.
  std::atomic<bool> other_driver;
  std::atomic<bool> other_device;
  // Set by the worker: stop the program once it has a result and this much memory, until `hold` is cleared.
  std::atomic<bool> hold;
  std::atomic<std::uint64_t> hold_at_bytes;
  std::atomic<bool> held;
};

struct UserProgram {
  // Whether the worker runs a user's program.
  std::atomic<bool> present;
  // The process id of the latest execution.
  std::atomic<int> pid;
  // When the harness is to treat the execution as hung, whatever it is doing. Zero for never.
  std::atomic<Clock::rep> deadline;
  // Set by the worker if a signal has stopped any execution.
  std::atomic<bool> was_stopped;
  Execution execution;
};

}  // namespace clrig
