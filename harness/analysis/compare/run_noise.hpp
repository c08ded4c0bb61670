// Estimates the noise between separate runs, which exceeds that between their trials, and chooses the earlier
// runs that a new one is judged against. docs/method.md gives the reasons for the figures.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// The factor by which limits and noise are widened for tail latencies, which scatter more. 1 for
// other metrics.
double tail_factor(const Metric& metric);

// The least noise between runs to assume for the device, as a standard deviation of logarithms.
double least_run_noise(const Run& run, const Trial& trial, const Metric& metric, bool same_device = true);

// Standard deviations of logarithms.
struct RunNoise {
  double between_runs = 0;
  double between_trials = 0;
};

// `earlier` has the positive values of each earlier run, oldest first. `least` is the noise expected from the
// device and the trials. It is used unless the differences between successive runs contradict it.
RunNoise noise_of(const std::vector<std::vector<double>>& earlier, RunNoise least);

// The standard error of the logarithm of a new run's ratio to some earlier ones, given their trial counts.
double error_between_runs(RunNoise noise, const std::vector<std::size_t>& earlier, std::size_t trials);

// The positions of the runs that set the level: the first `most`, or the first since the last step for the
// better. Runs that are plainly worse than those before them never count.
std::vector<std::size_t> level_runs(const std::vector<std::vector<double>>& earlier, RunNoise noise,
                                    Better better, double margin, std::size_t most);

}  // namespace clrig
