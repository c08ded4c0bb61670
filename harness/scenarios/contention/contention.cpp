// How do throughput and latency change as more processes share a device?
#include <algorithm>

#include "harness/protocol/sharing_mode.hpp"
#include "harness/scenarios/contention/paced.hpp"
#include "harness/trial/common_window.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::contention_scenario {
namespace {

std::size_t processes(const Axes& axes) {
  return static_cast<std::size_t>(integer_at(axes, "processes"));
}

void run(TrialContext& context) {
  const auto& devices = context.config().devices;
  const bool paced = context.axes().contains("rate");
  if (paced) require_one_in_flight(context);
  if (sharing_mode_of(context.axes()) != SharingMode::processes &&
      processes(context.axes()) > most_threads * devices.size())
    context.unsupported("clrig starts at most {} threads on a device", most_threads);
  Workers workers;
  for (std::size_t i = 0; i < processes(context.axes()); ++i) {
    workers.push_back(
        &context.start_worker(devices[i % devices.size()].id, {.execution_mode = ExecutionMode::measure}));
  }
  const Seconds length(number_at(context.axes(), "seconds"));
  if (paced) {
    measure_paced(context, workers, length);
  } else {
    measure_together(context, workers, length);
  }
}

std::vector<DeviceIds> place(const Axes& axes, const DeviceIds& devices) {
  if (text_at(axes, "placement") == "one") return on_each_device(axes, devices);
  DeviceIds loaded = devices;
  loaded.resize(std::min(devices.size(), processes(axes)));
  return {loaded};
}

Seconds estimate(const Axes& axes) {
  const double lead_in = axes.contains("rate") ? lead_in_share : 0;
  return Seconds(((1 + lead_in) * number_at(axes, "seconds")) + 0.1 + (0.15 * number_at(axes, "processes")));
}

Scenario describe() {
  Scenario scenario{
      .name = "contention",
      .help = "Several processes or threads share a device and are measured over one common window",
      .axes = {workload_axis("fma"),
               integer_axis("processes", 1, {1, 1024}, "Workers in all: processes, or threads"),
               sharing_axis(), number_axis("seconds", 1, {0.01, 86400}, "Length of the window"),
               choice_axis("placement", {"one", "spread"},
                           "All processes on one device, or spread over all the chosen devices")},
      .claims = {ordinary_use("processes", {"1"}),
                 relied_on("The specification does not cover several processes on a device.")},
      .metrics = window_metrics(),
      .columns = {{"throughput", "steps/s"},
                  {"latency_p50_ms", "p50 ms"},
                  {"latency_p99_ms", "p99 ms"},
                  {"backlog", "backlog"},
                  {"fairness", "fairness"},
                  {"startup_s", "start s"},
                  {"watts", "W"}},
      .report = {.title_axes = {"workload"},
                 .length_axes = {"seconds"},
                 .metric_titles = {{"latency_p99_ms", "p99 latency"},
                                   {"latency_max_ms", "maximum latency"},
                                   {"startup_s", "start-up time"},
                                   {"host_memory_mib", "host memory"},
                                   {"device_memory_mib", "device memory"},
                                   {"joules_per_step", "energy per step"}},
                 .is_scaling_sweep = true,
                 .rate_in_compatibility = true},
      .repeats_warm_up = true,
      .runs_on_windows = true,
      .normalize_axes = normalize_pace_axes,
      .place = place,
      .estimate = estimate,
      .run = run,
      .conclusion = {.question = "How many processes get the most out of a device?",
                     .next_if_passed = "\"clrig size RUN --demand RATE\" estimates how many devices serve a "
                                       "demand, and with a plan or scenario in place of RUN it measures that",
                     .best_axis = "processes"},
  };
  std::ranges::copy(pace_axes(), std::back_inserter(scenario.axes));
  std::ranges::copy(pace_metrics(), std::back_inserter(scenario.metrics));
  return scenario;
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::contention_scenario
