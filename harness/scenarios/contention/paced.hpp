// The paced mode of `contention`: requests arrive at a set rate, whether or not a process is free.
#pragma once

#include "harness/model/lead_in.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig {

std::vector<Axis> pace_axes();
std::vector<Metric> pace_metrics();
// Throws UsageError for a gate that could not be judged.
Axes normalize_pace_axes(Axes axes);

// A workload that keeps several steps in flight would be timed on another request's result.
void require_one_in_flight(TrialContext& context);

// As measure_together(), but a latency runs from a request's arrival. Also records pace_metrics().
void measure_paced(TrialContext& context, const Workers& workers, Seconds length);

}  // namespace clrig
