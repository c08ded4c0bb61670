#include "harness/stats/growth.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/stats/statistics.hpp"

namespace clrig {
namespace {

// The Theil-Sen slope (the median over all pairs of readings) between two fractions of the cycles. One jump
// or one stray reading does not move it far.
double slope_between(std::span<const Reading> readings, double from, double to) {
  const double cycles = readings.back().cycles;
  const auto after = std::ranges::upper_bound(readings, from * cycles, {}, &Reading::cycles);
  const auto last = std::ranges::lower_bound(readings, to * cycles, {}, &Reading::cycles);
  const std::span part(after - 1, last + 1);
  std::vector<double> slopes;
  for (std::size_t i = 0; i < part.size(); ++i) {
    for (const Reading& later : part.subspan(i + 1))
      slopes.push_back((later.amount - part[i].amount) / (later.cycles - part[i].cycles));
  }
  return median(std::move(slopes));
}

}  // namespace

Growth growth_of(std::span<const Reading> readings, double noise, double tolerated_per_cycle) {
  const double quarter = readings.back().cycles / 4;
  const double third = slope_between(readings, 0.5, 0.75) * quarter;
  const double fourth = slope_between(readings, 0.75, 1) * quarter;
  Growth growth{.per_cycle = slope_between(readings, 0.5, 1),
                .total = readings.back().amount - readings.front().amount};
  if (fourth > noise) {
    // Growth that comes in steps, as GPU memory does, differs between quarters.
    const bool steady = third > noise && fourth + noise > 0.75 * third;
    // A cache that has just filled still shows in the last quarter's slope.
    const bool to_the_end = slope_between(readings, 0.875, 1) * quarter > fourth / 4;
    growth.pattern = steady && to_the_end ? GrowthPattern::leak : GrowthPattern::unsettled;
  } else if (std::min(third, fourth) > noise / 4) {
    growth.pattern = GrowthPattern::unsettled;
  } else if (growth.total > std::max(4 * noise, 16 * fourth)) {
    growth.pattern = GrowthPattern::levels_off;
  }
  if (growth.pattern > GrowthPattern::slight && growth.per_cycle <= tolerated_per_cycle &&
      fourth <= tolerated_per_cycle * quarter)
    growth.pattern = GrowthPattern::slight;
  return growth;
}

Slowdown slowdown_of(std::span<const double> fastest) {
  std::array<double, 4> least{};
  if (fastest.size() < least.size()) return {};
  for (std::size_t i = 0; i < least.size(); ++i) {
    const std::size_t first = fastest.size() * i / 4;
    least.at(i) = std::ranges::min(fastest.subspan(first, (fastest.size() * (i + 1) / 4) - first));
  }
  const double factor = least.back() / least.front();
  const auto is_no_rise = [](double earlier, double later) { return later < 1.15 * earlier; };
  return {factor, factor > 3 && std::ranges::adjacent_find(least, is_no_rise) == least.end()};
}

}  // namespace clrig
