// The paced mode of `contention`: requests arrive at a set rate, whether or not a process is free.
#pragma once

#include "harness/model/lead_in.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig {

std::vector<Axis> pace_axes();
std::vector<Metric> pace_metrics();
// Throws UsageError if `p99_ms` has no rate, or if too few requests would arrive to measure.
Axes normalize_pace_axes(Axes axes);

// Ends the trial as unsupported if the workload keeps several steps in flight, because a request would then
// be timed on another's result.
void require_one_in_flight(TrialContext& context);

// As measure_together(), but a latency runs from a request's arrival. Also records pace_metrics().
void measure_paced(TrialContext& context, const Workers& workers, Seconds length);

}  // namespace clrig
