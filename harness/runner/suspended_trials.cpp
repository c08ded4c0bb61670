#include "harness/runner/suspended_trials.hpp"

#include <fmt/format.h>

#include "harness/os/signals.hpp"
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
         (trial.outcome == Outcome::crash && contains(processor_faults(), signal));
}

TrialResult without_figures(const Trial& suspended) {
  TrialResult trial_result{{.workload_library = suspended.workload_library,
                            .images_digest = suspended.images_digest,
                            .emulated = suspended.emulated}};
  for (const DeviceRecord& device : suspended.devices) trial_result.trial.devices.push_back({device.name});
  const std::string message = fmt::format(
      "the trial was suspended in each of {} attempts, by a stop signal, a cgroup freezer or a pause of the "
      "machine, so it has no figures; run it where it is not interrupted, or make it shorter",
      most_attempts);
  record_outcome({Outcome::harness_error, {.message = message}}, "", trial_result);
  return trial_result;
}

}  // namespace

TrialResult repeat_if_suspended(const std::function<TrialResult()>& attempt) {
  for (int attempts = 1;; ++attempts) {
    TrialResult trial_result;
    const bool suspended = is_suspended_during([&] { trial_result = attempt(); });
    if (!suspended || failed_regardless_of_suspension(trial_result.trial)) {
      if (attempts > 1)
        trial_result.trial.warnings.emplace_back("an attempt was suspended, so the trial was run again");
      return trial_result;
    }
    if (attempts == most_attempts) return without_figures(trial_result.trial);
  }
}

}  // namespace clrig
