// Records each worker's start-up time and memory, and the state of the GPU that it uses.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

std::vector<Metric> usage_metrics();

// Waits for a worker to be Ready, and records its start-up.
Ready await_ready(TrialContext& context, Worker& worker);

// Records the memory of living workers, and each device's telemetry from `loaded`.
void record_usage(TrialContext& context, const Workers& workers, const std::vector<GpuSample>& loaded);

// users_on() lists a device's processes as far as they can be seen. other_users_on() counts those that were
// there before the trial's first worker.
std::vector<GpuUser> users_on(const std::vector<GpuSample>& samples, const std::string& device);
inline std::size_t other_users_on(const TrialContext& context, const std::string& device) {
  return users_on(context.idle_gpus(), device).size();
}

// The mean of each metric that all the workers have.
Metrics mean_metrics(const Workers& workers);
Workers workers_on(const Workers& workers, const std::string& device);
std::size_t count_processes(const Workers& workers);
// What is measured of a process is divided evenly among those of the workers that are its threads.
double share_of_process(const Worker& worker, const Workers& workers);

}  // namespace clrig
