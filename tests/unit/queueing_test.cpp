#include "harness/stats/queueing.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>
#include <utility>

#include "harness/protocol/arrivals.hpp"
#include "harness/stats/statistics.hpp"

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

// A device that divides itself among the busy processes.
struct Simulated {
  // Steps a second over that many.
  double (*speed)(double busy);
  double (*size)(std::mt19937&);

  // The latencies, ascending, in ms. Flat out if the load is 0. A step that had to wake is 30% longer.
  std::vector<double> serve(std::size_t processes, double load, std::mt19937& random, double& now) const {
    struct Job {
      double arrived;
      double left;
    };
    std::vector<Job> busy;
    std::deque<double> waiting;
    std::vector<double> latencies;
    const auto gap = [&] { return std::exponential_distribution(1.0)(random) / load; };
    double next = gap();
    for (now = 0; latencies.size() < 3000;) {
      while (busy.size() < processes && (load == 0 || !waiting.empty())) {
        const double arrived = load == 0 ? now : waiting.front();
        if (load > 0) waiting.pop_front();
        busy.push_back({arrived, size(random) * (load > 0 && busy.empty() && arrived == now ? 1.3 : 1)});
      }
      const auto crowd = static_cast<double>(busy.size());
      const auto first = std::ranges::min_element(busy, {}, &Job::left);
      const double each = busy.empty() ? 0 : speed(crowd) / crowd;
      const double done = busy.empty() ? HUGE_VAL : now + (first->left / each);
      for (Job& job : busy) job.left -= each * (std::min(done, next) - now);
      now = std::min(done, next);
      if (done < next) {
        latencies.push_back(1e3 * (now - first->arrived));
        busy.erase(first);
      } else {
        waiting.push_back(now);
        next += gap();
      }
    }
    std::ranges::sort(latencies);
    return latencies;
  }
};

double p99_of(const std::vector<double>& ascending) {
  return ascending[ascending.size() * 99 / 100];
}

// Predicted over simulated, for three numbers of processes at three loads.
void add_ratios(const Simulated& device, std::mt19937& random, std::vector<double>& ratios) {
  std::vector<Level> levels;
  double took = 0;
  for (const int processes : {1, 2, 4, 8, 16}) {
    const auto flat = device.serve(processes, 0, random, took);
    levels.push_back(
        {processes, static_cast<double>(flat.size()) / took, p99_of(flat), flat.back() - p99_of(flat)});
    if (processes == 2 || processes == 8) continue;
    for (const double share : {0.2, 0.5, 0.8}) {
      const double load = share * levels.back().steps_per_second;
      ratios.push_back(predicted_p99_ms(levels, load) / p99_of(device.serve(processes, load, random, took)));
    }
  }
}

// docs/method.md quotes what this prints.
TEST(Queueing, ThePredictionBoundsSimulatedQueuesAndIsNotFarAbove) {
  const std::vector<double (*)(double)> speeds{
      [](double busy) { return 60 * busy; }, [](double busy) { return 270 * busy / (busy + 3.5); },
      [](double busy) { return busy == 1 ? 120.0 : 50.0; },
      [](double busy) { return 90 * busy / (1 + (busy * busy / 30)); }};
  using Sizes = std::pair<const char*, double (*)(std::mt19937&)>;
  const std::vector<Sizes> sizes{
      {"regular", [](std::mt19937& random) { return std::lognormal_distribution(0.0, 0.1)(random); }},
      {"varied", [](std::mt19937& random) { return std::lognormal_distribution(0.0, 0.5)(random); }},
      {"exponential", [](std::mt19937& random) { return std::exponential_distribution(1.0)(random); }},
      {"rare stalls", [](std::mt19937& random) { return random() % 300 == 0 ? 30.0 : 1.0; }}};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  for (const auto& [name, size] : sizes) {
    std::vector<double> ratios;
    for (const auto speed : speeds) add_ratios({speed, size}, random, ratios);
    const auto held = std::ranges::count_if(ratios, [](double ratio) { return ratio >= 1; });
    fmt::print("{}: held in {} of {}; predicted over simulated {:.2f} to {:.1f}, median {:.1f}\n", name, held,
               ratios.size(), std::ranges::min(ratios), std::ranges::max(ratios), median(ratios));
    EXPECT_GE(held, std::ssize(ratios) - 1) << name;
    EXPECT_LT(median(ratios), name == sizes.back().first ? 15 : 3.5) << name;
  }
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
