// Takes the figures that sizing needs from one trial. Of several devices, the worst counts.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"

namespace clrig::sizing {

std::optional<double> find_in(const Metrics& metrics, std::string_view name);

// For a trial that passed flat out, with that many workers on each device. Absent if a device did no step.
std::optional<SweepTrial> sample_of(const Trial& trial, const Run& run, int processes);

// For a paced trial that passed, or that missed its own `p99_ms`.
void add_paced(const Trial& trial, const SetupPlace& place, CountEvidence& count);

}  // namespace clrig::sizing
