#include "harness/analysis/sizing/trial_figures.hpp"

#include <algorithm>
#include <cmath>

#include "harness/model/lead_in.hpp"
#include "harness/protocol/arrivals.hpp"
#include "harness/util/containers.hpp"

namespace clrig::sizing {
namespace {

// NVML's utilization covers up to the last second and is read in mid-window, so shorter windows are ignored.
constexpr double window_for_utilization_s = 2;

const Metrics& metrics_on(const DeviceRecord& device, const Trial& trial) {
  return trial.devices.size() == 1 ? trial.metrics : device.metrics;
}

}  // namespace

std::optional<double> find_in(const Metrics& metrics, std::string_view name) {
  const auto found = metrics.find(name);
  return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

std::optional<SweepTrial> sample_of(const Trial& trial, const Run& run, int processes) {
  const Metric* unit = run.rate_metric(trial.axes);
  std::optional<SweepTrial> slowest;
  for (const DeviceRecord& device : trial.devices) {
    const Metrics& metrics = metrics_on(device, trial);
    const auto get = [&](std::string_view name) { return find_in(metrics, name).value_or(0); };
    SweepTrial own{get(unit != nullptr ? unit->name : "throughput"), get("throughput"), get("latency_p99_ms"),
                   get("latency_max_ms")};
    if (std::min({own.rate, own.steps_per_second, own.p99_ms}) <= 0) return std::nullopt;
    const auto of_all_workers = [&](std::string_view name) {
      const auto each = find_in(metrics, name);
      return each ? std::optional(*each * processes) : std::nullopt;
    };
    own.cores = of_all_workers("cpu_share");
    own.host_memory_mib = of_all_workers("host_memory_mib");
    own.device_memory_mib = of_all_workers("device_memory_mib");
    own.watts = find_in(metrics, "watts");
    if (get("execution_s") > 0) own.startup_share = get("startup_s") / get("execution_s");
    if (device.telemetry && number_at(trial.axes, "seconds") >= window_for_utilization_s)
      own.gpu_percent = device.telemetry->readings.utilization_percent;
    SweepTrial worse = slowest && slowest->rate < own.rate ? *slowest : own;
    worse.p99_ms = std::max(own.p99_ms, slowest.value_or(own).p99_ms);
    worse.max_ms = std::max(own.max_ms, slowest.value_or(own).max_ms);
    slowest = worse;
  }
  return slowest;
}

void add_paced(const Trial& trial, const SetupPlace& place, CountEvidence& count) {
  const double load = number_at(trial.axes, "rate") / static_cast<double>(place.devices.size());
  Paced& paced = count.paced[{load, place}];
  // These are the worst device's figures, which the totals over all devices would hide.
  double served = load;
  double p50_ms = 0;
  double arrivals = HUGE_VAL;
  PacedTrial worst{.seconds = number_at(trial.axes, "seconds")};
  for (const DeviceRecord& device : trial.devices) {
    const Metrics& metrics = metrics_on(device, trial);
    served = std::min(served, find_in(metrics, "throughput").value_or(load));
    p50_ms = std::max(p50_ms, find_in(metrics, "latency_p50_ms").value_or(0));
    const double requests = find_in(metrics, "arrivals").value_or(0);
    arrivals = std::min(arrivals, requests);
    if (const double p99_ms = find_in(metrics, "latency_p99_ms").value_or(0); p99_ms >= worst.p99_ms) {
      const double independent = std::max(1.0, find_in(metrics, "independent_arrivals").value_or(requests));
      worst = {requests,
               worst.seconds,
               p99_ms,
               std::max(1.0, requests / independent),
               device.latency_percentiles,
               find_in(metrics, "watts")};
    }
  }
  const bool overloaded =
      trial.failure ? trial.failure->check == "overloaded" : contains(trial.lower_bounds, "latency_p99_ms");
  if (overloaded) {
    paced.overloaded_at = std::min(paced.overloaded_at.value_or(load), served);
  } else if (trial.failure) {
    paced.breached = true;
    paced.p99_ms = std::max(paced.p99_ms, number_at(trial.axes, "p99_ms"));
  } else {
    paced.p99_ms = std::max(paced.p99_ms, worst.p99_ms);
    if (arrivals >= arrivals_for_p99 && lets_queue_settle(worst.seconds, p50_ms)) {
      paced.trials.push_back(std::move(worst));
    } else {
      paced.short_p99_ms = std::max(paced.short_p99_ms, worst.p99_ms);
    }
  }
}

}  // namespace clrig::sizing
