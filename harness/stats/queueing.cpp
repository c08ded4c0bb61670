#include "harness/stats/queueing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace clrig::sizing {
namespace {

constexpr double tail = 0.01;
// A sweep runs flat out. At part load clocks drop and caches go cold, and a process must be woken.
constexpr double cold_factor = 1.5;
constexpr double wake_ms = 1;

double level_step_s(const Level& level) {
  return level.processes / level.steps_per_second;
}

// A stall too rare to be in a sweep's p99 still holds up every request that arrives during it.
double slow_step_ms(const Level& level) {
  return (cold_factor * level.p99_ms) + level.stall_ms;
}

// Interpolates between levels. Times curve upwards as a device fills, so a straight line errs on the slow
// side. Below the first level, that level's time is used, since nothing is known to be faster.
double at(const std::vector<Level>& levels, int busy, double (*time_of)(const Level&)) {
  const auto above = std::ranges::lower_bound(levels, busy, {}, &Level::processes);
  if (above == levels.begin()) return time_of(*above);
  const Level& below = *std::prev(above);
  const double part = static_cast<double>(busy - below.processes) / (above->processes - below.processes);
  return std::lerp(time_of(below), time_of(*above), part);
}

// The chance that an arrival finds 0, 1, ... or all of the processes busy, in a birth-death chain whose rate
// of service depends on how many are.
std::vector<double> chances_of_busy(const std::vector<Level>& levels, double load) {
  // The weights are logarithms, so that a thousand processes do not overflow them.
  std::vector<double> weights{0};
  for (int busy = 1; busy <= levels.back().processes; ++busy)
    weights.push_back(weights.back() + std::log(load * at(levels, busy, level_step_s) / busy));
  weights.back() -= std::log1p(-load / levels.back().steps_per_second);
  const double most = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - most);
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

// The p99 of the wait in the queue. It assumes exponential step times, which about doubles the wait for
// regular steps. If the steps' p99 shows a longer tail than that, the wait grows in proportion.
double wait_ms(const Level& full, double load, double chance_of_waiting) {
  if (chance_of_waiting <= tail) return 0;
  const double exponential_p99_ms = -std::log(tail) * 1e3 * level_step_s(full);
  const double scatter = std::max(1.0, full.p99_ms / exponential_p99_ms);
  return 1e3 * scatter * std::log(chance_of_waiting / tail) / (full.steps_per_second - load);
}

}  // namespace

double mean_step_s(const std::vector<Level>& levels, int busy) {
  return at(levels, busy, level_step_s);
}

double predicted_p99_ms(const std::vector<Level>& levels, double steps_per_second) {
  const Level& full = levels.back();
  if (steps_per_second >= full.steps_per_second) return std::numeric_limits<double>::infinity();
  const auto chances = chances_of_busy(levels, steps_per_second);
  // The time of a slow step at the highest concurrency that one request in a hundred meets.
  double step_ms = 0;
  double as_crowded = 1;
  for (int busy = 1; busy <= full.processes && as_crowded > tail; ++busy) {
    step_ms = std::max(step_ms, at(levels, busy, slow_step_ms));
    as_crowded -= chances[busy - 1];
  }
  return wake_ms + step_ms + wait_ms(full, steps_per_second, chances.back());
}

double load_within(const std::vector<Level>& levels, double p99_ms) {
  double low = 0;
  double high = levels.back().steps_per_second;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = std::midpoint(low, high);
    (predicted_p99_ms(levels, middle) <= p99_ms ? low : high) = middle;
  }
  return low;
}

}  // namespace clrig::sizing
