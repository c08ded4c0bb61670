// A guest is the user's program, which a worker runs and which shares that worker's progress page. This part
// of the page is what the layer, the worker and the harness tell each other about it.
#pragma once

#include <atomic>

#include "harness/protocol/observed.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// For the layer: the driver's library, and the ids of the devices to show, separated by spaces.
inline constexpr const char* user_program_driver_variable = "CLRIG_DRIVER";
inline constexpr const char* user_program_devices_variable = "CLRIG_DEVICES";

// Beside the progress page lies a folder for the worker's use, with this in place of the page's extension.
inline constexpr const char* user_program_folder_suffix = ".program";

// The check of a guest that ended after the signal of an ambush, as it should.
inline constexpr const char* ambushed_check = "ambushed";
// How a worker says that the layer was not loaded: as a check if that is the end, and else as a warning.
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
  // Its memory objects now, and the most that they have been since it had a result.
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
  // Whether the worker is one that runs guests.
  std::atomic<bool> present;
  // Of the latest execution.
  std::atomic<int> pid;
  // When the harness is to call it hung, whatever it is doing. Zero for never.
  std::atomic<Clock::rep> deadline;
  // Set by the worker if a signal has stopped any execution.
  std::atomic<bool> was_stopped;
  Execution execution;
};

}  // namespace clrig
