// The paced mode of `contention`: requests arrive at a set rate, whether or not a process is free.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Requests arrive for this share of the window's length before it opens, or it would open on an empty queue.
inline constexpr double lead_in_share = 0.1;

// If a typical request outlasts that lead-in, the window opens before the processes have filled. Even an
// overload may then show no queue.
constexpr bool lets_queue_settle(double seconds, double p50_ms) {
  return p50_ms <= 1e3 * lead_in_share * seconds;
}

std::vector<Axis> pace_axes();
std::vector<Metric> pace_metrics();
// Throws UsageError for a gate that could not be judged.
Axes settle_pace(Axes axes);

// A workload that keeps several steps in flight would be timed on another request's result.
void require_one_in_flight(Stage& stage);

// As measure_together(), but a latency runs from a request's arrival. Also records pace_metrics().
void measure_paced(Stage& stage, const Workers& workers, Seconds length);

}  // namespace clrig
