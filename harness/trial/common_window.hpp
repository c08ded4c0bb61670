// Measures several workers over one time window that is the same for all.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// step_metrics() are throughput and latency. window_metrics() adds fairness, start-up time and resource use.
std::vector<Metric> step_metrics();
std::vector<Metric> window_metrics();

void add_latency(const Histogram& latency, Metrics& metrics);

// Starts the workers' step loops. Each runs until its progress page says stop, and then reports Measured.
void start_stepping(TrialContext& context, const Workers& workers);
// Gives running workers a new window, in place of any earlier one, and returns when it will begin.
Time open_window(const Workers& workers, Seconds length);

// Returns the amount of work in one step of each worker, in the workload's unit.
std::vector<double> await_all_ready(TrialContext& context, const Workers& workers);
// Waits until every worker has passed the window's end, stops them, and records window_metrics() for each
// process, each device and the trial.
void follow_window(TrialContext& context, const Workers& workers, Time begin, Seconds length,
                   const std::vector<double>& work_per_step);

// Waits until the workers are ready, sets them all stepping, and only then opens the window. None stops until
// all have passed its end, so each is measured under the load of all the others. `when_ready` is
// called before any is set stepping.
void measure_together(
    TrialContext& context, const Workers& workers, Seconds length,
    const std::function<void()>& when_ready = [] {});

}  // namespace clrig
