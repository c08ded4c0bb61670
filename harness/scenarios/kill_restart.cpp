#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "harness/trial/control.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/trial/compute_modes.hpp"
#include "harness/trial/recovery.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/common_window.hpp"

namespace clrig::kill_restart_scenario {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

// How far into the call the first victim is struck. One whose calls all return sooner is spared, and the next
// is struck halfway through the longest of them.
constexpr auto first_delay = std::chrono::milliseconds(50);

int signal_named(const std::string& name) {
  if (name == "KILL") return SIGKILL;
  return name == "INT" ? SIGINT : SIGTERM;
}

// On the victim's device, unless its mode allows only one process there.
Workers start_bystanders(Stage& stage, const Modes& modes) {
  const auto count = static_cast<std::size_t>(integer_at(stage.axes(), "bystanders"));
  const auto& devices = stage.setting().devices;
  const bool exclusive = modes.at(devices.front().id) == Mode::exclusive;
  if (exclusive && count >= devices.size()) {
    stage.unsupported(
        fmt::format("in exclusive mode each bystander needs a device of its own, and there are {} to spare",
                    devices.size() - 1));
  }
  Workers bystanders;
  while (bystanders.size() < count) {
    bystanders.push_back(
        &stage.start_worker(devices[exclusive ? bystanders.size() + 1 : 0].id, {.role = "bystander"}));
  }
  for (Worker* worker : bystanders) await_ready(stage, *worker);
  start_stepping(stage, bystanders);
  return bystanders;
}

void stop_bystanders(Stage& stage, const Workers& bystanders) {
  if (bystanders.empty()) return;
  for (const Worker* worker : bystanders) worker->process->page().stop = true;
  Histogram latency;
  for (const Worker* worker : bystanders) {
    stage.await<Measured>(*worker);
    latency.merge(worker->process->page().latency);
  }
  stage.check_waits(bystanders);
  stage.trial().metrics["bystander_step_ms"] = Milliseconds(latency.quantile(0.5)).count();
  stage.trial().metrics["bystander_stall_ms"] = Milliseconds(latency.max()).count();
}

// Returns the victim that was signalled in time.
Worker& strike(Stage& stage, const std::string& device, const Workers& bystanders) {
  const std::string& at = text_at(stage.axes(), "at");
  AmbushOrder order{signal_named(text_at(stage.axes(), "signal")),
                    from_name<Moment>(at).value_or(Moment::kernel)};
  for (order.delay = first_delay; order.delay > Clock::duration::zero();) {
    // So that there is a compilation to interrupt. The restart inherits whatever it leaves.
    if (order.moment == Moment::build) use_cold_caches(stage, std::to_string(order.delay.count()));
    // Anew for each victim, so that the bystanders' figures cover only the last.
    if (!bystanders.empty()) stage.wait_until(open_window(bystanders, std::chrono::hours(24)));

    Worker& victim = stage.start_worker(device, {.role = "victim", .ambush = order});
    stage.wait([&] { return victim.process->has<Ready>() || victim.process->is_done(); });
    const Ambush& ambush = victim.process->page().ambush;
    if (ambush.has_sprung() && ambush.call[0] != '\0') return victim;
    victim.part.role = ambush.has_sprung() ? "missed" : "spared";
    stage.finish({&victim});
    order.delay = std::min(order.delay, ambush.longest) / 2;
  }
  stage.unsupported(fmt::format("the workload spends no time in a {} call that a signal could land in", at));
}

// The evidence that it died, and where.
Observation witness(Stage& stage, const Worker& victim, Time signalled) {
  const Participant& process = *victim.process;
  const Ambush& ambush = process.page().ambush;
  const std::string signal = "SIG" + text_at(stage.axes(), "signal");
  stage.wait([&] { return process.has_exited(); },
             signalled + ticks(Seconds(number_at(stage.axes(), "patience"))));
  if (!process.has_exited())
    stage.violation("survived", fmt::format("the process is still there after {}", signal));
  stage.trial().metrics["exit_s"] = Seconds(Clock::now() - signalled).count();

  const Failure end = process.failed().value_or(Failed{}).failure;
  if (end.signal != ambush.order.signal)
    stage.trial().warnings.push_back(
        fmt::format("after {} the victim ended otherwise: {}", signal, end.message));
  stage.trial().metrics["signal_after_ms"] = Milliseconds(ambush.order.delay).count();
  const std::string call(ambush.call.begin(), std::ranges::find(ambush.call, '\0'));
  const bool in_kernel = ambush.order.moment == Moment::kernel;
  return {.result = "killed",
          .message = fmt::format("{} came while {}.", signal,
                                 in_kernel ? "a kernel was submitted and not yet waited out"
                                           : call + " had begun and not returned"),
          .phase = end.phase,
          .call = call};
}

void play(Stage& stage) {
  const std::string& device = stage.setting().devices.front().id;
  const Modes modes = impose_mode(stage);
  if (modes.at(device) == Mode::prohibited)
    stage.unsupported("in prohibited mode no process can start, so none can be killed");
  stage.driver() = stage.driver().with_layer();

  const Workers bystanders = start_bystanders(stage, modes);
  const auto before = stage.gpus().sample();
  const Worker& victim = strike(stage, device, bystanders);
  const Time signalled{Clock::duration(victim.process->page().ambush.due)};
  stage.trial().observed = witness(stage, victim, signalled);

  await_recovery(stage, device, signalled, "the kill");
  stop_bystanders(stage, bystanders);
  await_memory(stage, device, before);
  stage.trial().devices.front().metrics = stage.trial().metrics;
}

// Other devices are there only for bystanders that exclusive mode might keep off the victim's.
std::vector<DeviceIds> place(const Axes& axes, const DeviceIds& devices) {
  const auto bystanders = static_cast<std::size_t>(integer_at(axes, "bystanders"));
  auto cells = on_each_with_the_rest(axes, devices);
  for (auto& cell : cells)
    cell.resize(text_at(axes, "mode") == "default" ? 1 : std::min(cell.size(), 1 + bystanders));
  return cells;
}

Scenario describe() {
  std::vector<Metric> metrics = recovery_metrics();
  metrics.insert(metrics.end(),
                 {{"exit_s", "s", Better::lower, "From the signal until the victim had gone"},
                  {"signal_after_ms", "ms", Better::neither, "How far into the call the signal came"},
                  {"bystander_step_ms", "ms", Better::lower,
                   "A bystander's median step, from the victim's start to the recovery"},
                  {"bystander_stall_ms", "ms", Better::lower, "A bystander's longest step in that time"}});
  return {
      .name = "kill-restart",
      .help =
          "Kill a process in the middle of a call, and see how soon another can work and who else suffers",
      .axes = {workload_axis("fma"), choice_axis("signal", {"KILL", "TERM", "INT"}, "What the victim gets"),
               choice_axis("at", {"kernel", "context", "build", "transfer"}, "What it is doing then"),
               integer_axis("bystanders", 0, {0, 256}, "Processes that do checked work throughout"),
               mode_axis(), enforce_axis(), patience_axis()},
      .claims = {relied_on("The specification does not say what becomes of a device when a process dies.")},
      .metrics = metrics,
      .columns = {{"exit_s", "exit s"},
                  {"recovery_s", "recovery s"},
                  {"memory_kept_mib", "MiB kept"},
                  {"bystander_step_ms", "step ms"},
                  {"bystander_stall_ms", "stall ms"}},
      .settle = settle_mode,
      .place = place,
      .estimate = [](const Axes& axes) { return Seconds(2 + (0.2 * number_at(axes, "bystanders"))); },
      .play = play,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::kill_restart_scenario
