#include "harness/stats/queue_simulation.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <random>

#include "harness/stats/statistics.hpp"
#include "harness/stats/tail.hpp"
#include "harness/util/containers.hpp"

namespace clrig::sizing {
namespace {

constexpr std::size_t requests = 20'000;

struct Draw {
  double exponential;
  double normal;
};

// Every simulation has the same draws, so that its results change smoothly with the load.
const std::vector<Draw>& draws() {
  static const std::vector<Draw> all = [] {
    std::mt19937 random;  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
    std::vector<Draw> made(requests);
    for (Draw& draw : made)
      draw = {std::exponential_distribution()(random), std::normal_distribution()(random)};
    return made;
  }();
  return all;
}

// Steps are taken to be lognormal, with the levels' typical ratio of p99 to mean. Returns the deviation of
// their logarithms.
double deviation_of(const std::vector<Level>& levels) {
  constexpr double z99 = 2.326;
  const auto ratio_in = [](const Level& level) {
    return level.p99_ms / 1e3 * level.steps_per_second / level.processes;
  };
  const double over_mean = std::log(std::clamp(median(map_to_vector(levels, ratio_in)), 1.05, 6.0));
  return z99 - std::sqrt((z99 * z99) - (2 * over_mean));
}

// In seconds, in the order of arrival.
std::vector<double> latencies_of(const std::vector<Level>& levels, double load) {
  std::vector<double> step_s{HUGE_VAL};
  for (int busy = 1; busy <= levels.back().processes; ++busy) step_s.push_back(mean_step_s(levels, busy));
  const double deviation = deviation_of(levels);

  // All running steps advance alike, so each is known by the progress at which it ends.
  using Running = std::pair<double, std::size_t>;
  std::priority_queue<Running, std::vector<Running>, std::greater<>> running;
  std::vector<double> times;
  double now = 0;
  double progress = 0;
  double next_arrival = 0;
  for (std::size_t started = 0; started < requests || !running.empty();) {
    const double step = step_s[running.size()];
    const double next_end = running.empty() ? HUGE_VAL : now + ((running.top().first - progress) * step);
    const double next = std::min(next_end, next_arrival);
    progress += (next - now) / step;
    now = next;
    if (next_end <= next_arrival) {
      times[running.top().second] += now;
      running.pop();
    } else {
      times.push_back(-now);
      next_arrival = times.size() < requests ? now + (draws()[times.size()].exponential / load) : HUGE_VAL;
    }
    for (; started < times.size() && running.size() + 1 < step_s.size(); ++started)
      running.emplace(progress + std::exp(deviation * (draws()[started].normal - (deviation / 2))), started);
  }
  return times;
}

}  // namespace

LatencyTail simulate_queue(const std::vector<Level>& levels, double steps_per_second) {
  auto latencies = latencies_of(levels, steps_per_second);
  auto sorted = latencies;
  const auto percentile = [&](std::size_t percent) {
    const auto rank = sorted.begin() + static_cast<std::ptrdiff_t>(requests * percent / 100);
    std::ranges::nth_element(sorted, rank);
    return *rank;
  };
  const double p95 = percentile(95);
  constexpr std::size_t parts = 40;
  std::vector histograms(parts, std::vector<double>(2));
  for (std::size_t i = 0; i < requests; ++i) ++histograms[i * parts / requests][latencies[i] > p95 ? 1 : 0];
  return {1e3 * p95, 1e3 * percentile(99), design_effect(histograms)};
}

}  // namespace clrig::sizing
