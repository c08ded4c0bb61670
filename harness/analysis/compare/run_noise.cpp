#include "harness/analysis/compare/run_noise.hpp"

#include <boost/math/distributions/chi_squared.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig {
namespace {

// A CPU is shared with everything else on the host, and a GPU seldom is.
constexpr double processor_noise = 0.07;
constexpr double gpu_noise = 0.0125;
// A GPU's slowest steps are nearly as steady as the others. Where they are not, the trials show it.
constexpr double gpu_tail_factor = 1.5;
// The noise between two devices of one model.
constexpr double device_noise = 0.03;
// What disturbs trials also disturbs whole runs: by this factor more, up to the limit that follows.
constexpr double run_noise_per_trial_noise = 1.5;
constexpr double most_noise_from_trials = 0.1;
// Runs that differ by more than this are not measuring the same thing.
constexpr double most_noise = 0.2;
// The smallest change that counts as a step, in standard errors.
constexpr double least_step = 3.5;
// A run that is worse than the level by more standard errors than this would let a drift pull the level down.
constexpr double most_loss_in_level = 1.5;

bool is_processor(const Run& run, const Trial& trial) {
  for (const Sitting& sitting : run.manifest.sittings) {
    if (sitting.host.name != trial.host) continue;
    for (const DriverRecord& driver : sitting.drivers) {
      if (const Device* device = find_by(driver.devices, trial.device.id, &Device::id))
        return device->type == "cpu";
    }
  }
  return is_cpu_id(trial.device.id);
}

// The changes between successive runs, smallest first, scaled to estimate one run's noise. Steps
// are left out.
std::vector<double> changes_in(const std::vector<std::vector<double>>& earlier, double expected) {
  std::vector<double> changes;
  for (std::size_t i = 1; i < earlier.size(); ++i)
    changes.push_back(std::abs(std::log(median(earlier[i]) / median(earlier[i - 1]))) / std::numbers::sqrt2);
  std::ranges::sort(changes);
  constexpr double normal_median = 0.6745;
  const double usual = changes.size() < 3 ? 0 : std::min(median(changes) / normal_median, most_noise);
  std::erase_if(changes, [&](double change) { return change > least_step * std::max(expected, usual); });
  return changes;
}

double root_mean_square(const std::vector<double>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

}  // namespace

double tail_factor(const Metric& metric) {
  return metric.name == "latency_p99_ms" || metric.name == "latency_max_ms" ? 2.5 : 1;
}

double least_run_noise(const Run& run, const Trial& trial, const Metric& metric, bool same_device) {
  // A workload that was told not to use the device runs on the processor.
  const bool on_host = trial.axes.contains("accelerate") && trial.axes.at("accelerate") == Value(false);
  const double tail = tail_factor(metric);
  const double own = on_host || is_processor(run, trial) ? tail * processor_noise
                                                         : std::min(tail, gpu_tail_factor) * gpu_noise;
  return std::hypot(own, same_device ? 0 : tail * device_noise);
}

RunNoise noise_of(const std::vector<std::vector<double>>& earlier, RunNoise least) {
  const double expected =
      std::max(least.between_runs, std::min(run_noise_per_trial_noise * least.between_trials,
                                            std::max(most_noise_from_trials, 1.5 * least.between_runs)));
  RunNoise noise{expected, least.between_trials};
  auto changes = changes_in(earlier, expected);
  if (changes.size() >= 3) {
    // The upper 99% confidence bound on the noise, from those changes.
    const auto count = static_cast<double>(changes.size());
    const double most =
        root_mean_square(changes) * std::sqrt(count / quantile(boost::math::chi_squared(count), 0.01));
    noise.between_runs = std::min(expected, std::max(most, gpu_noise));
  }
  if (changes.size() >= 2) {
    // The largest change is discounted, since it may be a step, or a drift whose other runs were deleted.
    changes.back() = changes[changes.size() - 2];
    constexpr double allowance = 1.25;
    noise.between_runs =
        std::max(noise.between_runs, std::min(allowance * root_mean_square(changes), most_noise));
  }
  return noise;
}

double error_between_runs(RunNoise noise, const std::vector<std::size_t>& earlier, std::size_t trials) {
  double all = 0;
  double squares = 0;
  for (const std::size_t count : earlier) {
    all += static_cast<double>(count);
    squares += static_cast<double>(count * count);
  }
  // Trials are pooled, so a run weighs as much as it has of them.
  const double runs = std::sqrt(1 + (squares / (all * all)));
  return std::hypot(noise.between_runs * runs,
                    noise.between_trials * std::sqrt((1 / all) + (1 / static_cast<double>(trials))));
}

std::vector<std::size_t> level_runs(const std::vector<std::vector<double>>& earlier, RunNoise noise,
                                    Better better, double margin, std::size_t most) {
  std::vector<std::size_t> chosen{0};
  for (std::size_t run = 1; run < earlier.size(); ++run) {
    std::vector<double> level;
    std::vector<std::size_t> counts;
    for (const std::size_t one : chosen) {
      append_all(level, earlier[one]);
      counts.push_back(earlier[one].size());
    }
    const double ratio = median(earlier[run]) / median(level);
    const double gain = better == Better::higher ? std::log(ratio) : -std::log(ratio);
    const double error = error_between_runs(noise, counts, earlier[run].size());
    if (gain > std::max(std::log1p(margin), least_step * error)) {
      chosen = {run};
    } else if (chosen.size() < most && -gain <= std::max(std::log1p(margin), most_loss_in_level * error)) {
      chosen.push_back(run);
    }
  }
  return chosen;
}

}  // namespace clrig
