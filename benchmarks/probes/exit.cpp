// The worker's part of the exit scenario: starts some work in the driver, and calls exit() meanwhile.
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "benchmarks/probes/checked_launch.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig::exit_probe {
namespace {

// Nothing is unwound, so all that the caller holds is still held.
[[noreturn]] void exit_after_delay(const ProbeCall& call, const std::function<bool()>& is_busy) {
  std::this_thread::sleep_for(
      std::chrono::duration<double, std::milli>(number_at(call.order->axes, "delay_ms")));
  call.report_before_exit({{"busy", is_busy() ? 1 : 0}});
  std::exit(EXIT_SUCCESS);
}

[[noreturn]] void exit_in_build(const ProbeCall& call, const Session& session) {
  progress().enter(Phase::build);
  const std::string source = checked_launch_source();
  const char* text = source.c_str();
  const auto program = cl::create(CL(clCreateProgramWithSource), session.context(), 1U, &text, nullptr);
  std::atomic<bool> begun = false;
  std::atomic<bool> ended = false;
  // The thread uses nothing of clrig's that exit() destroys. It is not on the progress page, where its call
  // would be blamed for whatever happens to the first thread.
  std::thread([&] {
    begun = true;
    clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr);
    ended = true;
    while (true) ::pause();
  }).detach();
  while (!begun) std::this_thread::yield();
  exit_after_delay(call, [&] { return !ended; });
}

[[noreturn]] void exit_in_launch(const ProbeCall& call, const Session& session, const Kernel& kernel,
                                 const Buffer& out, const CheckedLaunch& job) {
  const Event event = start_checked_launch(session, kernel, out, job);
  cl::call(CL(clFlush), session.queue());
  exit_after_delay(call, [&] { return status_of(event.get()) > CL_COMPLETE; });
}

// Doubles launches, after a checked one, until they show how many rounds last about a fifth of a second.
std::uint32_t rounds_for_long_kernel(const Session& session, const Kernel& kernel, const Buffer& out) {
  constexpr std::uint32_t most = 1U << 23U;
  CheckedLaunch job{own_key()};
  do_checked_launch(session, kernel, out, job);
  for (int slow = 0; slow < 2 && job.rounds < most;) {
    const Time began = Clock::now();
    const Event event = start_checked_launch(session, kernel, out, job);
    cl::call(CL(clFinish), session.queue());
    slow = Clock::now() - began > std::chrono::milliseconds(10) ? slow + 1 : 0;
    if (slow == 0) job.rounds *= 2;
  }
  return 16 * job.rounds;
}

// Registered before the driver is loaded, so that it runs after the driver's own handlers.
void linger_at_exit(std::int64_t milliseconds) {
  static const std::int64_t length = milliseconds;
  std::atexit([] {
    for (std::int64_t waited = 0; waited < length; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      progress().beat();
    }
  });
}

Metrics exit_during(const ProbeCall& call) {
  linger_at_exit(integer_at(call.order->axes, "linger_ms"));
  const std::string& during = text_at(call.order->axes, "during");
  {
    const Session session(find_device(call.order->pin, call.order->device, {}));
    if (during == "build") exit_in_build(call, session);
    const Kernel kernel = build_checked_launch(session);
    const Buffer out = checked_launch_buffer(session);
    progress().enter(Phase::warmup);
    // Some milliseconds on any device, for drivers whose first launch is as quick as the rest.
    constexpr std::uint32_t first_rounds = 1U << 20U;
    if (during == "first-launch") exit_in_launch(call, session, kernel, out, {1, first_rounds});
    if (during == "kernel")
      exit_in_launch(call, session, kernel, out, {1, rounds_for_long_kernel(session, kernel, out)});
    do_checked_launch(session, kernel, out, {own_key()});
    if (during == "unreleased") exit_after_delay(call, [] { return false; });
    progress().enter(Phase::teardown);
  }
  cl::check_releases();
  exit_after_delay(call, [] { return false; });
}

// Runs the same kernel in the same shape, so that it uses whatever an exiting process left in the cache.
Metrics launch_after_exit(const ProbeCall& call) {
  const Session session(find_device(call.order->pin, call.order->device, {}));
  const Kernel kernel = build_checked_launch(session);
  const Buffer out = checked_launch_buffer(session);
  progress().enter(Phase::warmup);
  do_checked_launch(session, kernel, out, {own_key()});
  progress().enter(Phase::teardown);
  return {};
}

const RegisterProbe exiting("exit", exit_during);
const RegisterProbe successor("succeed", launch_after_exit);

}  // namespace
}  // namespace clrig::exit_probe
