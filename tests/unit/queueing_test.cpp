#include "harness/stats/queueing.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "harness/protocol/arrivals.hpp"
#include "harness/stats/queue_simulation.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/stats/tail.hpp"
#include "harness/util/containers.hpp"
#include "tests/simulation/device.hpp"

namespace clrig::sizing {
namespace {

TEST(Arrivals, GapsAreExponentialAndIndependent) {
  const Arrivals arrivals{1, 1000};
  constexpr int count = 100'000;
  double sum = 0;
  double products = 0;
  double previous = 1;
  int long_gaps = 0;
  Clock::duration time{};
  for (int i = 0; i < count; ++i) {
    const auto next = arrivals.after(time);
    const double gap = 1000 * Seconds(next - std::exchange(time, next)).count();
    sum += gap;
    products += gap * std::exchange(previous, gap);
    if (gap > std::log(100)) ++long_gaps;
  }
  EXPECT_NEAR(sum / count, 1, 0.01);
  EXPECT_NEAR(products / count, 1, 0.02);
  EXPECT_NEAR(long_gaps, count / 100.0, 100);
}

using simulation::SimulatedDevice;

std::vector<double> sorted_latencies(const std::vector<simulation::Served>& served) {
  auto latencies = map_to_vector(served, &simulation::Served::latency_ms);
  std::ranges::sort(latencies);
  return latencies;
}

double p99_of(const std::vector<double>& ascending) {
  return ascending[ascending.size() * 99 / 100];
}

// Predicted over simulated, for three numbers of processes at three loads.
void add_ratios(const SimulatedDevice& device, simulation::Random& random, std::vector<double>& ratios) {
  std::vector<Level> levels;
  for (const int processes : {1, 2, 4, 8, 16}) {
    const auto served = device.serve(processes, 0, 3000, random);
    const auto flat = sorted_latencies(served);
    const double took = served.back().ended_s;
    levels.push_back(
        {processes, static_cast<double>(flat.size()) / took, p99_of(flat), flat.back() - p99_of(flat)});
    if (processes == 2 || processes == 8) continue;
    for (const double share : {0.2, 0.5, 0.8}) {
      const double load = share * levels.back().steps_per_second;
      ratios.push_back(predicted_p99_ms(levels, load) /
                       p99_of(sorted_latencies(device.serve(processes, load, 3000, random))));
    }
  }
}

// docs/method.md quotes what this prints.
TEST(Queueing, ThePredictionBoundsSimulatedQueuesAndIsNotFarAbove) {
  simulation::Random random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  for (const auto& [name, size] : simulation::step_sizes) {
    std::vector<double> ratios;
    for (const auto speed : simulation::scaling_curves) add_ratios({speed, size}, random, ratios);
    const auto held = std::ranges::count_if(ratios, [](double ratio) { return ratio >= 1; });
    fmt::print("{}: held in {} of {}; predicted over simulated {:.2f} to {:.1f}, median {:.1f}\n", name, held,
               ratios.size(), std::ranges::min(ratios), std::ranges::max(ratios), median(ratios));
    const bool stalls = name == simulation::step_sizes.back().first;
    EXPECT_GE(held, std::ssize(ratios) - (stalls ? 4 : 0)) << name;
    EXPECT_LT(median(ratios), stalls ? 20 : 3.5) << name;
  }
}

TEST(Queueing, TheSimulationWaitsAsInTheTextbook) {
  // In M/D/1 at half load, 99% of requests wait under 3.34 steps.
  const LatencyTail tail = simulate_queue({{1, 100, 10}}, 50);
  EXPECT_NEAR(tail.p99_ms, 43.4, 3);
  EXPECT_GT(simulate_queue({{1, 100, 10}}, 90).design_effect, 5 * tail.design_effect);
}

TEST(Tail, IndependentRequestsGiveTheBinomialConfidence) {
  const auto confidence = [](TailCount count) { return confidence_in_p99({&count, 1}); };
  EXPECT_NEAR(confidence({299, 0, 1, 1}), 0.9505, 1e-4);
  EXPECT_NEAR(confidence({1000, 4, 1, 2}), p_of_at_least({5, 1000}, 0.01), 1e-9);
  EXPECT_NEAR(confidence({10'000, 40, 10, 2}), confidence({1000, 4, 1, 2}), 1e-9);
  // A slowest request at half the limit stands for ten times the requests, but never for more than there
  // were.
  EXPECT_NEAR(confidence({600, 0, 20, 0.5}), 1 - std::pow(0.9, 30), 1e-9);
  EXPECT_NEAR(confidence({100, 0, 1, 0.01}), 1 - std::pow(0.99, 100), 1e-9);
}

TEST(Tail, TheDesignEffectIsAboutTheSizeOfABurst) {
  EXPECT_EQ(design_effect(std::vector(10, std::vector{95.0, 5.0})), 1);
  std::vector histograms(10, std::vector{1000.0, 0.0});
  histograms[3] = {950, 50};
  EXPECT_NEAR(design_effect(histograms), 50, 1);
}

TEST(Queueing, OneProcessWaitsAsInTheTextbook) {
  // In M/M/1 at half load, P(wait > t) = 0.5 exp(-50 t).
  EXPECT_NEAR(predicted_p99_ms({{1, 100, 10}}, 50), 1 + 15 + (1e3 * std::log(50) / 50), 1e-9);
}

TEST(Queueing, LatencyRisesWithLoadToInfinityEvenWithAThousandProcesses) {
  const std::vector<Level> levels{{1, 100, 12}, {4, 300, 11}, {1024, 200, 6000}};
  double last = 0;
  for (int load = 0; load < 200; ++load) {
    const double p99 = predicted_p99_ms(levels, load);
    EXPECT_TRUE(std::isfinite(p99));
    EXPECT_GE(p99, std::exchange(last, p99));
  }
  EXPECT_EQ(predicted_p99_ms(levels, 200), HUGE_VAL);
  EXPECT_EQ(load_within(levels, 12), 0);
}

}  // namespace
}  // namespace clrig::sizing
