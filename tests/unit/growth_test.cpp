#include "harness/stats/growth.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <vector>

namespace clrig::growth_test {
namespace {

Growth growth(const std::function<double(double)>& amount, double noise = 16384) {
  std::vector<Reading> readings;
  for (int cycles = 0; cycles <= 1000; cycles += 50) readings.push_back({1.0 * cycles, 5e7 + amount(cycles)});
  return growth_of(readings, noise);
}

TEST(Growth, ALeakHasItsSizeWhateverCameFirst) {
  const Growth found = growth([](double cycles) { return (4096 * cycles) + std::min(cycles * 1e5, 2e7); });
  EXPECT_EQ(found.pattern, GrowthPattern::leak);
  EXPECT_DOUBLE_EQ(found.per_cycle, 4096);
}

TEST(Growth, ACacheIsNoLeakWhereverItFills) {
  for (int size = 50; size <= 900; size += 10) {
    const Growth found = growth([=](double cycles) { return 4096 * std::min<double>(cycles, size); });
    EXPECT_NE(found.pattern, GrowthPattern::leak) << size;
    EXPECT_TRUE(size > 750 || found.pattern == GrowthPattern::levels_off) << size;
  }
  EXPECT_NE(growth([](double cycles) { return 1e7 * (1 - std::exp(-cycles / 400)); }).pattern,
            GrowthPattern::leak);
}

TEST(Growth, OneJumpIsNoLeakWhereverItComes) {
  for (int at = 0; at < 1000; at += 50)
    EXPECT_NE(growth([=](double cycles) { return cycles > at ? 1e7 : 0; }).pattern, GrowthPattern::leak)
        << at;
}

TEST(Growth, ALeakInStepsIsOne) {
  constexpr double step = 2 << 20;
  for (int every = 20; every <= 100; ++every) {
    const Growth found = growth([=](double cycles) { return step * std::floor(cycles / every); }, step);
    EXPECT_EQ(found.pattern, GrowthPattern::leak) << every;
    EXPECT_NEAR(found.per_cycle * every / step, 1, 0.2) << every;
  }
}

TEST(Growth, WhatComesAndGoesIsFlat) {
  EXPECT_EQ(growth([](double cycles) { return 9000 * std::sin(cycles); }).pattern, GrowthPattern::flat);
}

TEST(Growth, WhatBeginsLateIsNotCleared) {
  EXPECT_EQ(growth([](double cycles) { return 4096 * std::max(cycles - 800, 0.0); }).pattern,
            GrowthPattern::unsettled);
}

TEST(Growth, OnlyASlowdownInEveryQuarterCounts) {
  EXPECT_TRUE(slowdown_of(std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8}).is_steady);
  const Slowdown busy_host = slowdown_of(std::vector<double>{1, 1, 1, 1, 9, 9, 9, 9});
  EXPECT_FALSE(busy_host.is_steady);
  EXPECT_EQ(busy_host.factor, 9);
}

}  // namespace
}  // namespace clrig::growth_test
