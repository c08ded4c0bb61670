// A made-up device that divides itself among the busy workers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "tests/simulation/simulation.hpp"

namespace clrig::simulation {

// Steps a second with that many workers busy: a host-bound job, Magick++, short kernels, and one that
// thrashes.
using ScalingCurve = double (*)(double busy);
inline constexpr std::array<ScalingCurve, 4> scaling_curves{
    [](double busy) { return 60 * busy; }, [](double busy) { return 270 * busy / (busy + 3.5); },
    [](double busy) { return busy == 1 ? 120.0 : 50.0; },
    [](double busy) { return 90 * busy / (1 + (busy * busy / 30)); }};

using StepSize = double (*)(Random&);
inline constexpr std::array<std::pair<const char*, StepSize>, 4> step_sizes{
    {{"regular", [](Random& random) { return std::lognormal_distribution(0.0, 0.1)(random); }},
     {"varied", [](Random& random) { return std::lognormal_distribution(0.0, 0.5)(random); }},
     {"exponential", [](Random& random) { return std::exponential_distribution(1.0)(random); }},
     {"rare stalls", [](Random& random) { return random() % 300 == 0 ? 30.0 : 1.0; }}}};

struct Served {
  double arrived_s;
  double ended_s;

  [[nodiscard]] double latency_ms() const { return 1e3 * (ended_s - arrived_s); }
};

struct SimulatedDevice {
  ScalingCurve speed = nullptr;
  StepSize size = nullptr;
  double speed_factor = 1;

  // That many requests, in the order of their ends. Flat out if the load is 0. A step that had to wake is 30%
  // longer.
  std::vector<Served> serve(std::size_t workers, double load, std::size_t requests, Random& random) const {
    struct Job {
      double arrived;
      double left;
    };
    std::vector<Job> busy;
    std::deque<double> waiting;
    std::vector<Served> served;
    const auto gap = [&] { return std::exponential_distribution(1.0)(random) / load; };
    double next = gap();
    for (double now = 0; served.size() < requests;) {
      while (busy.size() < workers && (load == 0 || !waiting.empty())) {
        const double arrived = load == 0 ? now : waiting.front();
        if (load > 0) waiting.pop_front();
        busy.push_back({arrived, size(random) * (load > 0 && busy.empty() && arrived == now ? 1.3 : 1)});
      }
      const auto crowd = static_cast<double>(busy.size());
      const auto first = std::ranges::min_element(busy, {}, &Job::left);
      const double each = busy.empty() ? 0 : speed_factor * speed(crowd) / crowd;
      const double done = busy.empty() ? HUGE_VAL : now + (first->left / each);
      for (Job& job : busy) job.left -= each * (std::min(done, next) - now);
      now = std::min(done, next);
      if (done < next) {
        served.push_back({first->arrived, now});
        busy.erase(first);
      } else {
        waiting.push_back(now);
        next += gap();
      }
    }
    return served;
  }
};

}  // namespace clrig::simulation
