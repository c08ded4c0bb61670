#include "harness/trial/control.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/common_window.hpp"

namespace clrig::threads_scenario {
namespace {

void play(Stage& stage) {
  // So that the threads compile at once too.
  use_cold_caches(stage);
  Worker& worker = stage.start_idle(stage.setting().worker, stage.setting().devices.front().id);
  stage.trial().metrics = worker.metrics = stage.probe({&worker}, "threads").front();
}

Recording direct(const Setting& setting) {
  Recording recording = Stage::perform(setting, play);
  // With shared events, nothing comes in these phases but the failing of them and what follows.
  const Phase phase = recording.trial.failure.value_or(Failure{}).phase;
  if (text_at(setting.axes, "shared") == "events" && phase >= Phase::ready && phase != Phase::measure)
    recording.trial.basis =
        relied_on("Once a command has failed, the specification leaves its context to the driver.").basis;
  return checked_against_control(std::move(recording), setting, "threads");
}

Scenario describe() {
  return {
      .name = "threads",
      .help =
          "Several threads of one process start at once, share what the specification lets them, and do "
          "checked work",
      .axes = {choice_axis(
                   "shared", {"nothing", "device", "context", "queue", "events"},
                   "What one thread has made for all. With nothing, each makes the process's first call"),
               integer_axis("threads", 8, {1, most_threads}, "Threads that call OpenCL"),
               integer_axis("rounds", 200, {1, 1e7}, "Checked launches by each")},
      .claims = {promised("Every call that clrig makes from several threads is one that the specification "
                          "says is thread-safe.")},
      .metrics = {step_metrics().front()},
      .columns = {{"throughput", "launches/s"}},
      .estimate =
          [](const Axes& axes) {
            return Seconds(2 + (number_at(axes, "threads") * (0.1 + (number_at(axes, "rounds") / 5000))));
          },
      .direct = direct,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::threads_scenario
