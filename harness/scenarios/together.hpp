// Measuring several workers over one common window.
#pragma once

#include "harness/scenarios/stage.hpp"

namespace clrig {

std::vector<Metric> window_metrics();

// They step until their progress pages say stop, and then report Measured.
void start_stepping(Stage& stage, const Workers& workers);
// Makes workers that are stepping forget any earlier window, and returns when the new one will begin.
Time open_window(const Workers& workers, Seconds length);

// Waits until the workers are ready, sets them all stepping, and only then opens the window. None stops until
// all have passed its end, so each is measured under the load of all the others. Records window_metrics()
// for each process, each device and the trial.
void measure_together(Stage& stage, const Workers& workers, Seconds length);

}  // namespace clrig
