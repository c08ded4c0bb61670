// Records the power that a trial's devices drew, and the energy of a step.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

std::vector<Metric> energy_metrics();

// The GPUs, and the processor, that do the trial's work and whose power may be readable.
std::vector<std::string> meters_of(const TrialConfig& config);

// Call once the trial and its devices have their throughput and telemetry.
void record_energy(TrialContext& context, const GpuSamples& samples);

}  // namespace clrig
