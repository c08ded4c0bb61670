// What a worker costs: its start-up time and its memory, and the state of the GPU that it is on.
#pragma once

#include "harness/scenarios/stage.hpp"

namespace clrig {

std::vector<Metric> footprint_metrics();

// Waits for a worker to be Ready, and records its start-up.
Ready await_ready(Stage& stage, Worker& worker);

// Records the memory of living workers, and each device's telemetry from `loaded`.
void record_footprint(Stage& stage, const Workers& workers, const std::vector<GpuSample>& loaded);

// The mean of each metric that all of them have.
Metrics mean_metrics(const Workers& workers);
Workers workers_on(const Workers& workers, const std::string& device);

}  // namespace clrig
