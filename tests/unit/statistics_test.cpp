#include "harness/stats/statistics.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace clrig {
namespace {

std::vector<double> from(double first, std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// Over every way of dealing ranks to samples of five and seven, the p-value must be its own probability.
TEST(Shift, IsExactOverAllOrderings) {
  std::vector<double> p_values;
  int covered = 0;
  for (unsigned deal = 0; deal < 1U << 12U; ++deal) {
    if (std::popcount(deal) != 5) continue;
    std::array<std::vector<double>, 2> sides;
    for (unsigned rank = 0; rank < 12; ++rank) sides.at((deal >> rank) & 1U).push_back(rank + 1);
    const Shift shift = shift_between(sides[0], sides[1], 0.9);
    p_values.push_back(shift.p);
    const Interval interval = shift.interval.value_or(Interval{});
    covered += interval.low < 1 && interval.high > 1 ? 1 : 0;
  }
  for (const double p : p_values) {
    EXPECT_NEAR(
        static_cast<double>(std::ranges::count_if(p_values, [&](double other) { return other <= p; })) / 792,
        p, 1e-12);
  }
  // The tables give 6 as the critical U, with 29 orderings in each tail.
  EXPECT_EQ(covered, 792 - (2 * 29));
}

TEST(Shift, RecoversAKnownRatio) {
  const Shift shift = shift_between({100, 101, 102}, {50, 50.5, 51}, 0.9);
  EXPECT_DOUBLE_EQ(shift.ratio, 0.5);
  EXPECT_DOUBLE_EQ(shift.p, 0.1);
  EXPECT_DOUBLE_EQ(shift.interval.value_or(Interval{}).low, 50.0 / 102);
}

// Over a hundred a side, the ratios are searched and not listed. Here they are listed all the same.
TEST(Shift, OfLargeSamplesIsThatOfAllTheirPairs) {
  const auto before = from(100, 150);
  const auto after = from(120, 121);
  std::vector<double> ratios;
  std::vector<double> gaps;
  for (const double one : before) {
    for (const double other : after) ratios.push_back(other / one);
    for (const double other : before) {
      if (other > one) gaps.push_back(std::log(other / one));
    }
  }
  std::ranges::sort(ratios);
  const Shift shift = shift_between(before, after, 0.9);
  EXPECT_NEAR(shift.ratio, std::sqrt(ratios[9074] * ratios[9075]), 1e-12);
  // U has a mean of 9,075 and a standard deviation of 641.4. So 5% of it is 8,019 or less.
  EXPECT_NEAR(shift.interval.value_or(Interval{}).low, ratios[8019], 1e-12);
  EXPECT_NEAR(shift.interval.value_or(Interval{}).high, ratios[ratios.size() - 8020], 1e-12);
  EXPECT_NEAR(spread_within({before}), median(gaps) / 0.9539, 1e-12);
}

TEST(Shift, GivesNoIntervalThatTheSamplesCannotSupport) {
  EXPECT_FALSE(shift_between({1, 2}, {3, 4}, 0.9).interval);
  EXPECT_EQ(shift_between({1}, {9}, 0.9).p, 1);
}

TEST(Shift, TiesAreNoDifference) {
  EXPECT_EQ(shift_between(std::vector(9, 3.0), std::vector(9, 3.0), 0.9).p, 1);
}

TEST(Shift, TheApproximationMeetsTheExactTest) {
  const double exact = shift_between(from(100, 40), from(107.5, 40), 0.9).p;
  const double approximate = shift_between(from(100, 41), from(107.5, 41), 0.9).p;
  EXPECT_NEAR(exact, 0.01, 0.005);
  EXPECT_NEAR(approximate / exact, 1, 0.2);
}

TEST(Shift, NeedsMoreTrialsForMoreComparisons) {
  EXPECT_EQ(trials_to_reach(0.01), 5);
  EXPECT_EQ(trials_to_reach(0.01 / 10), 7);
  EXPECT_EQ(trials_to_reach(0.01 / 200), 9);
}

TEST(Rates, MatchFishersTea) {
  EXPECT_NEAR(p_of_equal_rates({0, 4}, {4, 4}), 2.0 / 70, 1e-12);
  EXPECT_NEAR(p_of_equal_rates({3, 4}, {1, 4}), 34.0 / 70, 1e-12);
}

// With no hits the upper end has a closed form, and with one hit the lower end has.
TEST(Rates, HaveExactIntervals) {
  EXPECT_NEAR(interval_of_rate({0, 1000}, 0.95).high, 1 - std::pow(0.025, 1e-3), 1e-9);
  EXPECT_NEAR(interval_of_rate({1, 1000}, 0.95).low, 1 - std::pow(0.975, 1e-3), 1e-9);
  EXPECT_EQ(interval_of_rate({1, 1}, 0.95).high, 1);
}

TEST(Holm, StepsDownAndStopsAtTheFirstMiss) {
  EXPECT_THAT(significant({0.04, 0.012, 0.03, 0.016}, 0.05), testing::ElementsAre(false, true, false, true));
}

}  // namespace
}  // namespace clrig
