#include "benchmarks/workloads/command/exit_checks.hpp"

#include <fmt/format.h>

#include <csignal>

#include "benchmarks/worker/failure.hpp"
#include "harness/os/signals.hpp"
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

// A shell reports the death of the program that it ran as an exit status.
std::optional<int> signal_of(const EndedExecution& execution) {
  const ProgramExit& ending = execution.ending;
  const int reported = ending.status.value_or(0) - shell_signal_base;
  const bool is_reported = ending.status != execution.command->status && is_program_error(reported);
  return is_reported ? reported : ending.signal;
}

// The layer's exit handler tells which thread called exit(). It does not run after _exit().
bool has_exited_in_call(const EndedExecution& execution) {
  const Execution& seen = execution.seen();
  const bool has_failed = execution.ending.status != execution.command->status;
  return execution.unfinished_call && !seen.exited_outside_call && (seen.exited_in_call || has_failed);
}

Failure crash_of(const EndedExecution& execution) {
  const auto signal = signal_of(execution);
  Failure failure{.call = execution.unfinished_call,
                  .signal = signal,
                  .exit_status = execution.ending.status,
                  .message = "the program " + ProgramExit{signal, execution.ending.status}.words()};
  if (signal) failure.signal_name = signal_name(*signal);
  if (failure.call) {
    failure.phase = phase_of_call(*failure.call);
    failure.message += " in " + *failure.call;
  } else if (execution.page->observed.calls > 0) {
    failure.phase = Phase::setup;
  } else if (execution.has_layer) {
    failure.message += ", before any OpenCL call was seen";
  }
  // Kernels crash on the driver's threads, whichever call the program has reached.
  if (execution.seen().first_launch != 0 && failure.phase == Phase::setup) failure.phase = Phase::measure;
  return failure;
}

bool is_failed_build(const FailedCall& failed) {
  return error_name(failed.code).value_or("").ends_with("_PROGRAM_FAILURE");
}

std::uint64_t kernels_completed(const EndedExecution& execution) {
  return execution.page->observed.total(&DeviceCounts::kernels_completed);
}

// Whether an error with no kernel after it shows that the program went on without OpenCL.
bool has_given_up(const EndedExecution& execution, const FailedCall& failed) {
  const Execution& seen = execution.seen();
  const bool has_run_none = kernels_completed(execution) == 0;
  if (!has_run_none && failed.phase == Phase::measure) return false;
  const bool is_deliberate = seen.may_be_deliberate(failed);
  if (is_deliberate && execution.command->kernels == 0) return false;
  if (!execution.is_test) return true;
  const bool cannot_start = !seen.has_context || (is_failed_build(failed) && !seen.has_built);
  // A suite's tests provoke errors of every kind, and check their own results.
  if (execution.command->junit) return has_run_none && cannot_start;
  return !is_deliberate || (is_failed_build(failed) && !seen.has_built) || !seen.exited_soon_after_failure;
}

void check_kernel_count(const EndedExecution& execution) {
  const ProgressPage& page = *execution.page;
  const std::uint64_t enqueued = page.observed.total(&DeviceCounts::kernels_enqueued);
  const std::uint64_t completed = kernels_completed(execution);
  const std::int64_t least = execution.command->kernels.value_or(execution.is_test ? 0 : 1);
  if (page.observed.calls > 0 && std::cmp_greater_equal(completed, least)) return;
  std::string what = completed > 0
                         ? fmt::format("completed {} of the {} kernels that it must run", completed, least)
                         : "completed no kernel";
  if (enqueued > completed) what += fmt::format(", though it enqueued {}", enqueued);
  if (page.observed.calls == 0) what = "made no OpenCL call, so it tested nothing of the driver";
  fell_back(completed > 0 ? "few-kernels" : "no-kernel",
            {.phase = page.observed.calls > 0 ? Phase::measure : Phase::start,
             .message = fmt::format("the program {}, but exited with the expected status", what)});
}

// A program may catch the timed signal and exit with any status. Death by another signal does not count,
// whether it is the program's own or, as a shell reports it, its child's.
bool ended_by_timed_signal(const ProgramExit& ending, const TimedSignal& timed_signal) {
  if (!timed_signal.has_fired() || ending.when < Time(Clock::duration(timed_signal.due))) return false;
  const int signal = ending.signal.value_or(ending.status.value_or(0) - shell_signal_base);
  return signal == timed_signal.order.signal || (!ending.signal && (signal <= 0 || signal >= SIGRTMIN));
}

}  // namespace

void check_ending(const EndedExecution& execution) {
  const ProgramExit& ending = execution.ending;
  const Execution& seen = execution.seen();
  Failure crash = crash_of(execution);
  if (ended_by_timed_signal(ending, execution.page->timed_signal)) {
    crash.check = timed_signal_check;
    throw UserProgramFailed(Outcome::crash, crash);
  }
  check_placement(seen);
  if (const auto failed = seen.failed_kernel.get(); failed && !seen.may_be_deliberate(*failed))
    throw UserProgramFailed(Outcome::api_error, failure_of(*failed, ending.words()));
  const bool has_crashed = crash.signal || has_exited_in_call(execution);
  if (!has_crashed && ending.status == execution.command->status) return;
  // Few programs exit cleanly after a driver's error, so that is the cause however the program ended. So is a
  // failed build, if the program could then run nothing.
  if (const auto failed = seen.recent_failure.get();
      failed && (!seen.may_be_deliberate(*failed) ||
                 (!has_crashed && is_failed_build(*failed) && kernels_completed(execution) == 0)))
    throw UserProgramFailed(Outcome::api_error, failure_of(*failed, ending.words()));
  if (has_crashed) throw UserProgramFailed(Outcome::crash, crash);
}

void check_status(const EndedExecution& execution) {
  if (execution.ending.status == execution.command->status) return;
  Failure failure{.phase = Phase::verify,
                  .check = exit_status_check,
                  .exit_status = execution.ending.status,
                  .message = "the program " + execution.ending.words()};
  if (const auto failed = execution.seen().recent_failure.get()) {
    failure.message += ", after " + describe_failure(*failed);
  } else if (execution.page->observed.calls == 0 && execution.has_layer) {
    failure.phase = Phase::start;
    failure.message += ", before any OpenCL call was seen";
  }
  failure.message += execution.last_lines;
  throw UserProgramFailed(Outcome::wrong_result, failure);
}

std::vector<std::string> check_kernels(const EndedExecution& execution) {
  const Execution& seen = execution.seen();
  if (const auto failed = seen.recent_failure.get(); failed && has_given_up(execution, *failed))
    fell_back(gave_up_check,
              failure_of(*failed, "ran no kernel after that, but exited with the expected status"));
  check_kernel_count(execution);

  std::vector<std::string> warnings;
  const bool is_checked = execution.command->checks_result();
  const std::uint64_t enqueued = execution.page->observed.total(&DeviceCounts::kernels_enqueued);
  if (const std::uint64_t left = enqueued - kernels_completed(execution);
      left > 0 && !seen.has_failed_user_event) {
    if (!is_checked && !execution.is_test) {
      fell_back("few-kernels",
                {.phase = Phase::measure,
                 .message = fmt::format("the program ended with {} of its {} kernels unfinished; to pass, "
                                        "it needs a digest, a number or a check of its result",
                                        left, enqueued)});
    }
    warnings.emplace_back("the program ended with kernels unfinished");
  }
  // Programs that tune themselves try launches that cannot work.
  if (const auto failed = seen.failed_work.get();
      failed && !(execution.is_test && seen.may_be_deliberate(*failed))) {
    if (!is_checked)
      throw UserProgramFailed(
          Outcome::api_error,
          failure_of(*failed, "went on; to pass, it needs a digest, a number or a check of its result"));
    warnings.push_back(failure_of(*failed, "went on").message);
  }
  if (const auto& call = execution.unfinished_call; call && !execution.command->junit)
    warnings.push_back(fmt::format("the program ended with {} still in flight", *call));
  return warnings;
}

}  // namespace clrig::command
