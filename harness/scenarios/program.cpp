// Does the user's program, or test suite, pass when it is run once, alone?
#include <fmt/format.h>

#include "harness/trial/control.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig::program_scenario {
namespace {

// Each trial compiles its kernels, or only the first would test the compiler. A cache that the user named
// stays.
void use_empty_caches(TrialContext& context) {
  PinnedDriver& driver = context.driver();
  use_cold_caches(context);
  for (const auto& [name, value] : driver.driver.env) {
    if (driver.is_in_cache(driver.environment[name])) driver.environment[name] = value;
  }
}

void run(TrialContext& context) {
  const TrialConfig& config = context.config();
  if (!config.command) context.unsupported("this scenario runs only your own program; give it after --");
  const Command& command = *config.command;
  if (std::cmp_less(config.devices.size(), command.devices.value_or(1))) {
    context.unsupported(fmt::format("the program needs {} devices, and only {} can be had from this driver",
                                    command.devices.value_or(1), config.devices.size()));
  }
  use_empty_caches(context);
  context.trial().facts[layer_fact] = config.driver.pin.layered ? layer_observed : layer_left_out;
  WorkerOptions options{.execution_mode = ExecutionMode::test};
  for (std::size_t other = 1; other < config.devices.size(); ++other)
    options.context.companions.push_back(config.devices[other].id);

  const auto ready = context.await<Ready>(context.start_worker(config.devices.front().id, options));
  context.trial().warnings = ready.warnings;
  Metrics& metrics = context.trial().metrics = ready.metrics;
  metrics["run_time_s"] = metrics.at("execution_s");
  metrics.erase("execution_s");
}

Scenario describe() {
  return {
      .name = "program",
      .help = "Your own program or test suite, run once in each trial",
      .axes = {workload_axis(command_workload)},
      .claims = {ordinary_use()},
      .metrics = {{"run_time_s", "s", Better::lower,
                   "Time from the program's launch to its exit, with empty caches", true, Tolerance{50, 1}}},
      .columns = {{"run_time_s", "run s"},
                  {"kernels_per_execution", "kernels"},
                  {"peak_memory_mib", "peak MiB"}},
      .report = {.metric_titles = {{"run_time_s", "run time"}},
                 .columns = {{"run_time_s", "Run time"},
                             {"kernels_per_execution", "Kernels"},
                             {"peak_memory_mib", "Peak memory"}}},
      .runs_program_as_test = true,
      .estimate = [](const Axes& /*axes*/) { return Seconds(1); },
      .run = run};
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::program_scenario
