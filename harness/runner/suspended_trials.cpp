#include "harness/runner/suspended_trials.hpp"

#include <fmt/format.h>

#include <csignal>

#include "harness/process/suspension.hpp"
#include "harness/trial/evidence.hpp"

namespace clrig {
namespace {

constexpr int most_attempts = 3;

// A suspension can break a deadline or interrupt a system call, and almost any other failure can follow from
// that.
bool failed_regardless_of_suspension(const Trial& trial) {
  const int signal = trial.failure.value_or(Failure{}).signal.value_or(0);
  return trial.outcome == Outcome::wrong_result ||
         (trial.outcome == Outcome::crash &&
          (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE));
}

Recording without_figures(const Trial& suspended) {
  Recording recording{{.workload_library = suspended.workload_library,
                       .images_digest = suspended.images_digest,
                       .emulated = suspended.emulated}};
  for (const DeviceRecord& device : suspended.devices) recording.trial.devices.push_back({device.name});
  const std::string message = fmt::format(
      "the trial was suspended in each of {} attempts, by a stop signal, a cgroup freezer or a pause of the "
      "machine, so it has no figures; run it where it is not interrupted, or make it shorter",
      most_attempts);
  record_outcome({Outcome::harness_error, {.message = message}}, "", recording);
  return recording;
}

}  // namespace

Recording repeat_if_suspended(const std::function<Recording()>& attempt) {
  for (int attempts = 1;; ++attempts) {
    Recording recording;
    const bool suspended = is_suspended_during([&] { recording = attempt(); });
    if (!suspended || failed_regardless_of_suspension(recording.trial)) {
      if (attempts > 1)
        recording.trial.warnings.emplace_back("an attempt was suspended, so the trial was run again");
      return recording;
    }
    if (attempts == most_attempts) return without_figures(recording.trial);
  }
}

}  // namespace clrig
