// The worker's part of the fork scenario. The child becomes a worker of its own, and the parent acts as its
// rank wrapper.
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "benchmarks/probes/checked_launch.hpp"
#include "benchmarks/worker/platform.hpp"
#include "benchmarks/worker/probe.hpp"
#include "benchmarks/worker/serve.hpp"
#include "harness/os/environment.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig::fork_probe {
namespace {

using Harness = Channel<SupervisorOrder, SupervisorReport>;

const Session* held = nullptr;

// Uses OpenCL up to the point that `after` names and no further, since every call may start a thread that the
// child will lack.
Metrics reach(const ProbeCall& call) {
  const Probe& order = *call.order;
  const std::string& after = text_at(order.axes, "after");
  if (after == "platform") open_platforms(order.pin);
  if (after == "device") find_device(order.pin, order.device, {});
  if (after == "context") held = new Session(find_device(order.pin, order.device, {}));
  return {};
}

Metrics use_held_context(const ProbeCall& /*call*/) {
  const std::unique_ptr<const Session> session(std::exchange(held, nullptr));
  const Kernel kernel = build_checked_launch(*session);
  progress().enter(Phase::warmup);
  do_checked_launch(*session, kernel, checked_launch_buffer(*session), {own_key()});
  return {};
}

[[noreturn]] void run_child(const Spawn& order, bool runs_exit_handlers) {
  try {
    const Descriptor output = open_file(order.output, O_RDWR);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(output.get(), stream);
    const Environment variables = from_entries(order.environment);
    change_progress_page(variables.at(progress_variable));
    progress().end_call();
    serve(variables.at(channel_variable));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    progress().enter(Phase::start);
    std::_Exit(EXIT_FAILURE);
  }
  if (runs_exit_handlers) std::exit(EXIT_SUCCESS);
  std::_Exit(EXIT_SUCCESS);
}

// Polls, since the driver may have changed how SIGCHLD is handled.
void wait_for_child(int child, Harness& harness) {
  harness.send(Spawned{child});
  // Once the trial is over, a child that is stuck in the kernel must not keep it waiting.
  constexpr int most_late_polls = 500;
  for (int status = 0, late = 0; harness.is_open() && late < most_late_polls; progress().beat()) {
    if (worker_page().stop) ++late;
    const int ended = ::waitpid(child, &status, WNOHANG);
    if (ended < 0)
      throw WorkFailed(Outcome::violation, "child-taken", "the parent could not wait for its own child");
    if (ended == child) {
      harness.send(Exited{child, status});
      return;
    }
    pollfd watched{harness.descriptor(), POLLIN, 0};
    ::poll(&watched, 1, 10);
    while (const auto order = harness.poll()) ::kill(child, std::get<Kill>(*order).signal);
  }
}

Metrics fork_child(const ProbeCall& call) {
  Harness harness(connect_to(text_at(call.order->axes, "socket")));
  const auto order = harness.receive();
  if (!order) throw std::runtime_error("clrig did not say what the forked child is to do");

  progress().enter(Phase::setup);
  // Otherwise the child would repeat the parent's buffered output.
  std::fflush(nullptr);
  // Not InFlight, whose end the child would write to its parent's page.
  progress().begin_call("fork");
  const int child = ::fork();
  if (child == 0) {
    harness = {};
    run_child(std::get<Spawn>(*order), text_at(call.order->axes, "child") == "exit");
  }
  if (child < 0) throw_errno("cannot fork");
  progress().end_call();
  wait_for_child(child, harness);
  return {};
}

const RegisterProbe reaching("reach", reach);
const RegisterProbe using_held("use-held-context", use_held_context);
const RegisterProbe forking("fork", fork_child);

}  // namespace
}  // namespace clrig::fork_probe
