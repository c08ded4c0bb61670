// Measuring several workers over one common window.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Throughput and latency, and those with what else a window records.
std::vector<Metric> step_metrics();
std::vector<Metric> window_metrics();

void add_latency(const Histogram& latency, Metrics& metrics);

// They step until their progress pages say stop, and then report Measured.
void start_stepping(TrialContext& context, const Workers& workers);
// Makes workers that are stepping forget any earlier window, and returns when the new one will begin.
Time open_window(const Workers& workers, Seconds length);

// Returns the work of each one's step.
std::vector<double> await_all_ready(TrialContext& context, const Workers& workers);
// Waits until all have covered the window, stops them, and records window_metrics() for each process, each
// device and the trial.
void follow_window(TrialContext& context, const Workers& workers, Time begin, Seconds length,
                   const std::vector<double>& work_per_step);

// Waits until the workers are ready, sets them all stepping, and only then opens the window. None stops until
// all have passed its end, so each is measured under the load of all the others. `when_ready` is
// called before any is set stepping.
void measure_together(
    TrialContext& context, const Workers& workers, Seconds length,
    const std::function<void()>& when_ready = [] {});

}  // namespace clrig
