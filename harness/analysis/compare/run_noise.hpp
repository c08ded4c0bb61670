// Separate runs differ by more than their trials show. This says by how much, and which of several earlier
// runs a new one is judged against. docs/method.md gives the reasons for the figures.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// The slowest steps scatter more than the others, so limits and noise are multiplied by this: 1 for any
// other metric.
double tail_factor(const Metric& metric);

// The least standard deviation between the logarithms of two runs' figures that is to be expected of the
// device, before any run has shown it.
double least_run_noise(const Run& run, const Trial& trial, const Metric& metric, bool same_device = true);

// Standard deviations of logarithms.
struct Noise {
  double between_runs = 0;
  double between_trials = 0;
};

// `earlier` has the positive values of each earlier run, oldest first. `least` is what the device and the
// trials lead one to expect. It holds unless the differences between successive runs contradict it.
Noise noise_of(const std::vector<std::vector<double>>& earlier, Noise least);

// The standard error of the logarithm of a new run's ratio to some earlier ones, given their trial counts.
double error_between_runs(Noise noise, const std::vector<std::size_t>& earlier, std::size_t trials);

// The positions of the runs that set the level: the first `most`, or the first since the last step for the
// better. Runs that are plainly worse than those before them never count.
std::vector<std::size_t> level_runs(const std::vector<std::vector<double>>& earlier, Noise noise,
                                    Better better, double margin, std::size_t most);

}  // namespace clrig
