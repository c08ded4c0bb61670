// Checks that a device recovers after its processes have gone: new ones can work, and its memory is free
// again.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// The `patience` axis, which limits how long await_recovery() and await_memory() wait.
Axis patience_axis();
std::vector<Metric> recovery_metrics();

// Starts workers one after another until one has a checked result, and lets it finish. Records how long after
// `since` that was. If all are refused until `patience` runs out, the trial ends with the violation
// "locked-out".
void await_recovery(TrialContext& context, const std::string& device, Time since, const char* after_what);

// Waits for the device's used memory to fall back to what it was in `before`, or else ends the trial with the
// violation "memory-leak". Does nothing without NVML, or if other processes use the GPU and so distort the
// figure.
void await_memory(TrialContext& context, const std::string& device, const std::vector<GpuSample>& before);

}  // namespace clrig
