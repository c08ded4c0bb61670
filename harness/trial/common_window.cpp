#include "harness/trial/common_window.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/trial/energy.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// Below this, p99 is just the slowest step, and the steps cut by the window's edges weigh on throughput.
constexpr double few_steps = 10;

struct CpuReading {
  Time when;
  std::optional<Seconds> used;
};

std::vector<CpuReading> read_cpu(const Workers& workers) {
  return map_to_vector(
      workers, [](const Worker* worker) { return CpuReading{Clock::now(), worker->process->cpu_time()}; });
}

void record_cpu_share(const Workers& workers, const std::vector<CpuReading>& before) {
  const auto after = read_cpu(workers);
  for (std::size_t i = 0; i < workers.size(); ++i) {
    const auto& [began, first] = before[i];
    const auto& [ended, last] = after[i];
    if (first && last)
      workers[i]->metrics["cpu_share"] =
          (*last - *first) / Seconds(ended - began) * share_of_process(*workers[i], workers);
  }
}

// Combines the rates that the user's programs report for themselves, from at least one interval each: the
// work done, divided by the time in which any was computing. That is the sum of their rates if all compute at
// once, and their mean if they take turns. A plain sum would credit a device with each process's speed while
// the others were still starting.
double combined_rate(const std::vector<std::vector<ActiveInterval>>& processes) {
  // Count only until the first process has stopped for good, because the load falls after that.
  std::int64_t horizon = INT64_MAX;
  for (const auto& own : processes) horizon = std::min(horizon, own.back().end);
  std::vector<ActiveInterval> intervals;
  for (const auto& own : processes) std::ranges::copy(own, std::back_inserter(intervals));
  std::ranges::sort(intervals, {}, &ActiveInterval::begin);

  double work = 0;
  double busy = 0;
  std::int64_t reached = INT64_MIN;
  for (const ActiveInterval& interval : intervals) {
    const std::int64_t end = std::min(interval.end, horizon);
    if (end <= interval.begin) continue;
    work += interval.figure * static_cast<double>(end - interval.begin);
    if (end > reached) busy += static_cast<double>(end - std::max(interval.begin, reached));
    reached = std::max(reached, end);
  }
  return work / busy;
}

// Rates add up, latencies pool, and the rest are means over the processes.
Metrics combine(const Workers& workers, const std::string& rate_metric) {
  Metrics metrics = mean_metrics(workers);
  const auto count = static_cast<double>(workers.size());
  const double mean = metrics["throughput"];
  Histogram latency;
  double squares = 0;
  std::vector<std::vector<ActiveInterval>> active_intervals;
  for (const Worker* worker : workers) {
    latency.merge(worker->process->worker_page().latency);
    if (!worker->active_intervals.empty()) active_intervals.push_back(worker->active_intervals);
    squares += worker->metrics.at("throughput") * worker->metrics.at("throughput");
  }
  metrics["throughput"] *= count;
  metrics[rate_metric] =
      active_intervals.empty() ? metrics[rate_metric] * count : combined_rate(active_intervals);
  metrics["fairness"] = std::min(1.0, count * mean * mean / squares);
  add_latency(latency, metrics);
  return metrics;
}

}  // namespace

std::vector<Metric> step_metrics() {
  return {
      {"throughput", "steps/s", Better::higher, "Checked steps a second, over all workers", true},
      {"latency_p50_ms", "ms", Better::lower, "Median time of a step"},
      {"latency_p99_ms", "ms", Better::lower, "Time that 99% of steps stay within", true},
      {"latency_max_ms", "ms", Better::lower, "Time of the slowest step", true, Tolerance{400, 250}},
  };
}

std::vector<Metric> window_metrics() {
  auto metrics = step_metrics();
  metrics.push_back({"fairness", "", Better::higher,
                     "Jain's index of the workers' throughputs: 1 if equal, 1/N if one gets all", true,
                     Tolerance{15}});
  metrics.push_back(
      {"cpu_share", "cores", Better::neither, "Processor time per worker, over the window's length"});
  append_all(metrics, usage_metrics());
  append_all(metrics, energy_metrics());
  return metrics;
}

void add_latency(const Histogram& latency, Metrics& metrics) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  metrics["latency_p50_ms"] = Milliseconds(latency.quantile(0.5)).count();
  metrics["latency_p99_ms"] = Milliseconds(latency.quantile(0.99)).count();
  metrics["latency_max_ms"] = Milliseconds(latency.max()).count();
}

void start_stepping(TrialContext& context, const Workers& workers) {
  for (const Worker* worker : workers) worker->process->tell(Measure{});
  for (const Worker* worker : workers) context.await<Running>(*worker);
}

// A window counts only if every worker could see it before it began. On a loaded host that takes retries.
Time open_window(const Workers& workers, Seconds length) {
  for (const Worker* worker : workers) worker->process->worker_page().window_length = ticks(length).count();
  for (Clock::duration lead = std::chrono::milliseconds(20);; lead *= 2) {
    const Time begin = Clock::now() + lead;
    for (const Worker* worker : workers)
      worker->process->worker_page().window_begin = begin.time_since_epoch().count();
    if (Clock::now() < begin) return begin;
  }
}

std::vector<double> await_all_ready(TrialContext& context, const Workers& workers) {
  return map_to_vector(workers, [&](Worker* worker) { return await_ready(context, *worker).work_per_step; });
}

void follow_window(TrialContext& context, const Workers& workers, Time begin, Seconds length,
                   const std::vector<double>& work_per_step) {
  context.gpus().request({begin, begin + ticks(length)});
  context.wait_until(begin);
  const auto cpu = read_cpu(workers);
  context.wait_until(begin + ticks(length));
  record_cpu_share(workers, cpu);
  for (const Worker* worker : workers) {
    while (context.await<WindowComplete>(*worker).window_begin != begin.time_since_epoch().count()) {
    }
  }
  for (const Worker* worker : workers) worker->process->worker_page().stop = true;

  const std::string& rate_metric = context.config().workload->rate.name;
  for (std::size_t i = 0; i < workers.size(); ++i) {
    const auto [steps, own_metrics, active_intervals, warnings] = context.await<Measured>(*workers[i]);
    workers[i]->active_intervals = active_intervals;
    for (const auto& warning : warnings) add_once(context.trial().warnings, warning);
    for (const auto& [name, value] : own_metrics) workers[i]->metrics[name] = value;
    workers[i]->metrics["throughput"] = steps / length.count();
    workers[i]->metrics[rate_metric] = active_intervals.empty() ? steps * work_per_step[i] / length.count()
                                                                : combined_rate({active_intervals});
    add_latency(workers[i]->process->worker_page().latency, workers[i]->metrics);
  }
  const GpuSamples samples = context.gpus().collect();
  record_usage(context, workers, samples.gpus);
  context.check_waits(workers);

  Trial& trial = context.trial();
  trial.metrics = combine(workers, rate_metric);
  for (auto& device : trial.devices)
    device.metrics = combine(workers_on(workers, device.name.id), rate_metric);
  record_energy(context, samples);
}

void measure_together(TrialContext& context, const Workers& workers, Seconds length,
                      const std::function<void()>& when_ready) {
  const auto work_per_step = await_all_ready(context, workers);
  when_ready();
  start_stepping(context, workers);
  follow_window(context, workers, open_window(workers, length), length, work_per_step);
  const auto made_few = [&](const Worker* worker) {
    return worker->metrics.at("throughput") < few_steps / length.count();
  };
  if (std::ranges::any_of(workers, made_few)) {
    context.trial().warnings.push_back(
        fmt::format("a worker made under {} steps in the window; raise \"seconds\"", few_steps));
  }
}

}  // namespace clrig
