// Tells a leak from a cache that levels off, by readings taken while a loop runs. docs/scenarios.md has the
// rule.
#pragma once

#include <cstdint>
#include <span>

namespace clrig {

struct Reading {
  double cycles = 0;
  double amount = 0;
};

enum class GrowthPattern : std::uint8_t {
  flat,
  // It grew, and has stopped.
  levels_off,
  // It grows, but by no more than is tolerated.
  slight,
  // It grows at the end, but did not before, or ever more slowly, or by too little to be sure yet.
  unsettled,
  leak,
};

struct Growth {
  GrowthPattern course = GrowthPattern::flat;
  // Over the second half.
  double per_cycle = 0;
  double total = 0;
};

// Of readings in order, from cycle 0; at least two. `noise` is the rise over a quarter of them that means
// nothing.
Growth growth_of(std::span<const Reading> readings, double noise, double tolerated_per_cycle = 0);

struct Slowdown {
  // The last quarter's time over the first's.
  double factor = 1;
  // Large, and in every quarter. A busy host makes cycles slower, but not so.
  bool is_steady = false;
};

// Of the time of the fastest cycle in each stretch; at least one.
Slowdown slowdown_of(std::span<const double> fastest);

}  // namespace clrig
