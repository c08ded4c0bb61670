// Showing that a device is as good as before.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// The `patience` axis, which both of these go by.
Axis patience_axis();
std::vector<Metric> recovery_metrics();

// Starts workers one after another until one has a checked result, and lets it finish. Records how long after
// `since` that was. If all are refused for as long as patience lasts, that is the violation "locked-out".
void await_recovery(TrialContext& context, const std::string& device, Time since, const char* after_what);

// Waits for the device's used memory to fall back to what it was in `before`; else it is the violation
// "memory-leak". Does nothing without NVML, or where others use the GPU and so blur the figure.
void await_memory(TrialContext& context, const std::string& device, const std::vector<GpuSample>& before);

}  // namespace clrig
