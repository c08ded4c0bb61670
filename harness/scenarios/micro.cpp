#include "harness/trial/scenario.hpp"
#include "harness/trial/worker_usage.hpp"

namespace clrig::micro_scenario {
namespace {

// The cases themselves are in benchmarks/micro.
void run_workers(TrialContext& context) {
  context.driver().use_its_cpp_runtime(context.process_set().scratch() / "runtime");
  std::erase_if(context.driver().environment,
                [](const auto& variable) { return variable.first.starts_with("BENCHMARK_"); });
  Worker& worker = context.start_idle(context.config().worker, context.config().devices.front().id);
  context.start_probe(worker, "micro");
  context.wait([&] { return worker.process->facts().contains(unit_fact); });
  context.gpus().request();
  const Metrics figures = context.await_probe(worker);
  record_footprint(context, {&worker}, context.gpus().collect());
  context.trial().metrics = worker.metrics = figures;
}

Scenario describe() {
  return {
      .name = "micro",
      .help = "One checked microbenchmark, as near to the hardware's limit as OpenCL gets",
      .axes = {choice_axis("benchmark", {"fp32"}, "The case, which has axes and a unit of its own"),
               number_axis("seconds", 0.1, {0.001, 600}, "Time measured, at the least")},
      .claims = {ordinary_use()},
      .metrics = {{"value", "", Better::neither, "The figure, in the benchmark's unit and in its best shape",
                   true},
                  {"standard_value", "", Better::neither, "The same in one shape on every driver", true},
                  {"wall_value", "", Better::neither, "The value by the host's clock"},
                  {"measured_s", "s", Better::neither, "The time that the value is from"},
                  {"limit", "", Better::neither, "The hardware's limit, where it can be computed"},
                  {"percent_of_limit", "%", Better::higher, "The value over that"}},
      .columns = {{"value", "value"},
                  {unit_fact, "unit"},
                  {"percent_of_limit", "% of limit"},
                  {"wall_value", "by the host"},
                  {"standard_value", "standard shape"},
                  {"shape", "best shape"}},
      .estimate = [](const Axes& axes) { return Seconds(1.5 + (4 * number_at(axes, "seconds"))); },
      .run = run_workers,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::micro_scenario
