// Made-up trials through the real analysis, to count how often its verdicts are wrong.
#pragma once

#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "harness/stats/statistics.hpp"

namespace clrig::simulation {

using Random = std::mt19937_64;

struct Claim {
  std::string what;
  // One repeat: how often the thing happened, of how many chances.
  std::function<Count(Random&)> simulate;
  // The rate that is promised. With neither, it is only shown.
  std::optional<double> at_most;
  std::optional<double> at_least;
  // For those that are quick, or slow.
  double weight = 1;

  // A promise takes more repeats to check than a rate does to show.
  [[nodiscard]] int repeats_for(int asked) const {
    return static_cast<int>(std::lround(asked * weight * (at_most || at_least ? 5 : 1)));
  }
};

std::vector<Claim> comparison_claims();
std::vector<Claim> sequential_claims();
std::vector<Claim> fleet_claims();
std::vector<Claim> sizing_claims();

inline bool happens(double chance, Random& random) {
  return std::bernoulli_distribution(chance)(random);
}

inline Count once_if(bool happened) {
  return {happened ? 1U : 0U, 1};
}

}  // namespace clrig::simulation
