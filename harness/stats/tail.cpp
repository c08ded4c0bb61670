#include "harness/stats/tail.hpp"

#include <boost/math/special_functions/beta.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace clrig {
namespace {

constexpr double tail = 0.01;

TailCount sum_of(std::span<const TailCount> counts) {
  TailCount all{.design_effect = 0};
  for (const TailCount& count : counts) {
    all.requests += count.requests;
    all.over_limit += count.over_limit;
    all.design_effect += count.design_effect * count.requests;
    all.slowest = std::max(all.slowest, count.slowest);
  }
  all.design_effect = all.requests > 0 ? all.design_effect / all.requests : 1;
  return all;
}

// The variance of the counts, over what it would be if requests were independent (Pearson's dispersion).
double dispersion_of(std::span<const TailCount> counts) {
  const TailCount all = sum_of(counts);
  if (counts.size() < 2 || all.over_limit <= 0 || all.over_limit >= all.requests) return 1;
  const double share = all.over_limit / all.requests;
  double squares = 0;
  for (const TailCount& count : counts) {
    if (count.requests > 0)
      squares +=
          std::pow(count.over_limit - (share * count.requests), 2) / (count.requests * share * (1 - share));
  }
  return std::max(1.0, squares / static_cast<double>(counts.size() - 1));
}

// Trials may differ more than the parts of one do.
TailCount pooled(std::span<const TailCount> trials) {
  TailCount all = sum_of(trials);
  all.design_effect = std::max(all.design_effect, dispersion_of(trials));
  return all;
}

}  // namespace

double design_effect(const std::vector<std::vector<double>>& histograms) {
  std::vector<TailCount> parts;
  parts.reserve(histograms.size());
  for (const auto& counts : histograms) parts.push_back({std::reduce(counts.begin(), counts.end())});
  std::vector<TailCount> nearest;
  double distance = HUGE_VAL;
  for (std::size_t bucket = histograms.at(0).size(); bucket-- > 0;) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].over_limit += histograms[i][bucket];
    const TailCount all = sum_of(parts);
    if (2 * all.over_limit > all.requests) break;
    if (all.over_limit == 0) continue;
    if (const double own = std::abs(std::log(all.over_limit / all.requests / 0.05)); own < distance) {
      distance = own;
      nearest = parts;
    }
  }
  return dispersion_of(nearest);
}

double confidence_in_p99(std::span<const TailCount> trials) {
  const TailCount all = pooled(trials);
  if (all.over_limit >= all.requests) return 0;
  if (all.over_limit > 0)
    return boost::math::ibeta((all.over_limit / all.design_effect) + 1,
                              (all.requests - all.over_limit) / all.design_effect, tail);
  // Waits in a queue have a tail that falls off exponentially or faster. So if 1% exceeded the limit, 10%
  // would exceed half of it, and so on. A rare stall is not like that, and only the number of requests speaks
  // against one.
  const double beyond_slowest = std::pow(tail, std::min(all.slowest, 1.0));
  return 1 - std::max(std::pow(1 - beyond_slowest, all.requests / all.design_effect),
                      std::pow(1 - tail, all.requests));
}

double confidence_against_p99(std::span<const TailCount> trials) {
  const TailCount all = pooled(trials);
  if (all.over_limit <= 0) return 0;
  return boost::math::ibetac(all.over_limit / all.design_effect,
                             ((all.requests - all.over_limit) / all.design_effect) + 1, tail);
}

}  // namespace clrig
