#include "harness/analysis/sizing/latency_guess.hpp"

#include <array>
#include <cmath>

#include "harness/analysis/sizing/confirmation.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig::sizing {
namespace {

constexpr std::array utilizations{0.002, 0.03, 0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97};
constexpr std::array figures{&LatencyTail::p95_ms, &LatencyTail::p99_ms, &LatencyTail::design_effect};

}  // namespace

void LatencyGuess::update(const Evidence& evidence, const std::vector<int>& counts, double limit_ms) {
  corrections_.clear();
  std::vector<Level> levels;
  for (const int processes : counts) {
    const CountEvidence& count = evidence.counts.at(processes);
    const auto& samples = count.flat_out.begin()->second;
    levels.push_back({processes, median(map_to_vector(samples, &SweepTrial::steps_per_second)),
                      std::ranges::min(samples, {}, &SweepTrial::p99_ms).p99_ms});
    if (Curve& curve = curves_[processes]; curve.levels != levels) {
      const auto simulate = [&](double utilization) {
        return simulate_queue(levels, utilization * levels.back().steps_per_second);
      };
      curve = {levels, map_to_vector(utilizations, simulate)};
    }
    for (const auto& [key, paced] : count.paced) {
      const TrialPool pool{addresses_of(paced.trials)};
      if (pool.trials.empty() || !pool.has_percentiles()) continue;
      // How far a trial missed the limit says little about lighter loads, since one stall can decide that.
      LatencyTail logs{std::min(pool.percentile_ms(95), 1.5 * limit_ms),
                       std::min(pool.percentile_ms(99), 2 * limit_ms), 0};
      for (const PacedTrial* trial : pool.trials)
        logs.design_effect += trial->design_effect * trial->requests / pool.requests();
      const LatencyTail model = simulated(processes, key.first);
      for (const auto figure : figures) logs.*figure = std::log(logs.*figure / model.*figure);
      corrections_.push_back({processes, key.first, pool.requests(), logs});
    }
  }
}

LatencyTail LatencyGuess::simulated(int processes, double load) const {
  const Curve& curve = curves_.at(processes);
  const double utilization =
      std::clamp(load / curve.levels.back().steps_per_second, utilizations.front(), utilizations.back());
  const auto above = static_cast<std::size_t>(std::max<std::ptrdiff_t>(
      1, std::ranges::lower_bound(utilizations, utilization) - utilizations.begin()));
  const double part =
      (utilization - utilizations.at(above - 1)) / (utilizations.at(above) - utilizations.at(above - 1));
  LatencyTail tail = curve.tails[above - 1];
  for (const auto figure : figures) tail.*figure *= std::pow(curve.tails[above].*figure / tail.*figure, part);
  return tail;
}

// Trials count for more if they have more requests, a nearer load and the same count.
LatencyTail LatencyGuess::at(int processes, double load) const {
  LatencyTail tail = simulated(processes, load);
  for (const auto figure : figures) {
    // At a load far from any trial's, the simulation stands as it is.
    double weights = 20;
    double sum = 0;
    for (const Correction& one : corrections_) {
      const double weight = std::min(one.requests, 3000.0) * (one.processes == processes ? 1 : 0.1) /
                            (1 + std::pow(std::log(one.load / load) / 0.15, 4));
      weights += weight;
      sum += weight * one.logs.*figure;
    }
    tail.*figure *= std::exp(sum / weights);
  }
  tail.p95_ms = std::min(tail.p95_ms, 0.98 * tail.p99_ms);
  tail.design_effect = std::max(1.0, tail.design_effect);
  return tail;
}

double LatencyGuess::doubt_at(int processes, double load) const {
  double doubt = 1;
  for (const Correction& one : corrections_) {
    const double of_count = one.processes == processes ? 0 : 0.5;
    doubt = std::min(doubt, of_count + (std::abs(std::log(one.load / load)) / 0.4));
  }
  return doubt;
}

}  // namespace clrig::sizing
