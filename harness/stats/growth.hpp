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
  // It grows at the end, but only recently, or ever more slowly, or by too little to be sure yet.
  unsettled,
  leak,
};

struct Growth {
  GrowthPattern pattern = GrowthPattern::flat;
  // The slope over the second half of the cycles.
  double per_cycle = 0;
  double total = 0;
};

// Takes at least two readings in order, from cycle 0. A rise of up to `noise` in a quarter of them
// is ignored.
Growth growth_of(std::span<const Reading> readings, double noise, double tolerated_per_cycle = 0);

struct Slowdown {
  // The last quarter's time over the first's.
  double factor = 1;
  // Whether the slowdown is large and continues in every quarter, which a busy host does not cause.
  bool is_steady = false;
};

// Takes the time of the fastest cycle in each stretch of the loop, at least one.
Slowdown slowdown_of(std::span<const double> fastest);

}  // namespace clrig
