#include "benchmarks/workloads/command/exit_checks.hpp"

#include <fmt/format.h>

#include <csignal>

#include "benchmarks/worker/failure.hpp"
#include "harness/protocol/opencl_names.hpp"

namespace clrig::command {
namespace {

std::string describe_failure(const FailedCall& failed) {
  const auto name = error_name(failed.code);
  const std::string code = name ? fmt::format("{} ({})", *name, failed.code) : std::to_string(failed.code);
  return failed.from_event ? fmt::format("a kernel's launch succeeded but its event ended with {}", code)
                           : fmt::format("{} returned {}", failed.call, code);
}

Failure failure_of(const FailedCall& failed, const std::string& afterwards) {
  return {.phase = failed.phase,
          .call = failed.call,
          .code = failed.code,
          .code_name = error_name(failed.code),
          .message = fmt::format("{}, and the program {}", describe_failure(failed), afterwards)};
}

[[noreturn]] void fell_back(const char* check, Failure failure) {
  failure.check = check;
  throw UserProgramFailed(Outcome::fallback, std::move(failure));
}

void check_placement(const Execution& seen) {
  if (seen.other_driver) {
    fell_back(
        "other-library",
        {.phase = Phase::platform,
         .message = "the program's loader offered other drivers, and not the one under test; it must leave "
                    "OCL_ICD_VENDORS and OCL_ICD_FILENAMES alone"});
  }
  if (seen.other_device) {
    fell_back(
        "other-device",
        {.phase = Phase::device,
         .message = "the driver did not offer the program's assigned device, or ran its kernels on another"});
  }
}

Failure crash_of(const ProgramExit& ending, const ProgressPage& page) {
  Failure failure{.call = page.call(),
                  .signal = ending.signal,
                  .exit_status = ending.status,
                  .message = "the program " + ending.words()};
  if (ending.signal) failure.signal_name = signal_name(*ending.signal);
  if (failure.call) {
    failure.phase = phase_of_call(*failure.call);
    failure.message += " in " + *failure.call;
  } else if (page.observed.calls > 0) {
    failure.phase = Phase::setup;
  } else {
    failure.message += ", before any OpenCL call was seen";
  }
  // Kernels crash on the driver's threads, whichever call the program has reached.
  if (page.user_program.execution.first_launch != 0 && failure.phase == Phase::setup)
    failure.phase = Phase::measure;
  return failure;
}

// A program may catch the timed signal and exit with any status. Death by another signal does not count,
// whether it is the program's own or, as a shell reports it, its child's.
bool ended_by_timed_signal(const ProgramExit& ending, const TimedSignal& timed_signal) {
  if (!timed_signal.has_fired() || ending.when < Time(Clock::duration(timed_signal.due))) return false;
  const int signal = ending.signal.value_or(ending.status.value_or(0) - 128);
  return signal == timed_signal.order.signal || (!ending.signal && (signal <= 0 || signal >= SIGRTMIN));
}

}  // namespace

void check_ending(const Command& command, const ProgramExit& ending, const ProgressPage& page) {
  Failure crash = crash_of(ending, page);
  if (ended_by_timed_signal(ending, page.timed_signal)) {
    crash.check = timed_signal_check;
    throw UserProgramFailed(Outcome::crash, crash);
  }
  const Execution& seen = page.user_program.execution;
  check_placement(seen);
  if (const auto failed = seen.failed_kernel.get())
    throw UserProgramFailed(Outcome::api_error, failure_of(*failed, ending.words()));
  if (ending.status == command.status) return;
  // Few programs exit cleanly after an OpenCL error, so the error is the cause however the program ended.
  if (const auto failed = seen.recent_failure.get())
    throw UserProgramFailed(Outcome::api_error, failure_of(*failed, ending.words()));
  throw UserProgramFailed(Outcome::crash, crash);
}

std::vector<std::string> check_kernels(const Command& command, const ProgressPage& page) {
  const Execution& seen = page.user_program.execution;
  const std::uint64_t enqueued = page.observed.total(&DeviceCounts::kernels_enqueued);
  const std::uint64_t completed = page.observed.total(&DeviceCounts::kernels_completed);
  const auto recent_failure = seen.recent_failure.get();
  if (recent_failure && (completed == 0 || recent_failure->phase != Phase::measure))
    fell_back("gave-up",
              failure_of(*recent_failure, "ran no kernel after that, but exited with the expected status"));
  if (std::cmp_less(completed, command.kernels)) {
    std::string what = completed > 0 ? fmt::format("completed {} of the {} kernels that it must run",
                                                   completed, command.kernels)
                                     : "completed no kernel";
    if (enqueued > completed) what += fmt::format(", though it enqueued {}", enqueued);
    if (page.observed.calls == 0) what = "made no OpenCL call";
    fell_back(completed > 0 ? "few-kernels" : "no-kernel",
              {.phase = Phase::measure,
               .message = fmt::format("the program {}, but exited with the expected status", what)});
  }

  std::vector<std::string> warnings;
  if (enqueued > completed) {
    const auto left =
        fmt::format("the program ended with {} of its {} kernels unfinished", enqueued - completed, enqueued);
    if (!command.checks_result())
      fell_back("few-kernels",
                {.phase = Phase::measure,
                 .message = left + "; to pass, it needs a digest, a number or a check of its result"});
    warnings.emplace_back("the program ended with kernels unfinished");
  }
  // Programs that tune themselves try launches that cannot work.
  if (const auto failed = seen.failed_work.get()) {
    if (!command.checks_result())
      throw UserProgramFailed(
          Outcome::api_error,
          failure_of(*failed, "went on; to pass, it needs a digest, a number or a check of its result"));
    warnings.push_back(failure_of(*failed, "went on").message);
  }
  if (const auto call = page.call())
    warnings.push_back(fmt::format("the program ended with {} still in flight", *call));
  return warnings;
}

}  // namespace clrig::command
