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

// The worker's own folder has the progress page's path, with this extension.
inline constexpr const char* user_program_folder_suffix = ".program";

// The `check` of a program that ended because of a timed signal, as it should.
inline constexpr const char* timed_signal_check = "timed-signal";
// How a worker reports that the layer was not loaded: as a `check` if that ends the trial, and otherwise as a
// warning.
inline constexpr const char* unobserved_check = "unobserved";
inline constexpr const char* unobserved_warning =
    "unobserved: clrig's layer was not loaded, so nothing shows that kernels ran, or on which device";

// What the layer has seen of one execution, beyond Observed.
struct Execution {
  // Observed::calls counts those that have begun.
  std::atomic<std::uint64_t> calls_returned;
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
