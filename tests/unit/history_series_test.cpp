// Which runs form one series, and when a series ends.
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Histories, ModelsAndWorkloadVersionsAreNeverMixed) {
  EXPECT_FALSE(alarms(simulate(100, [](int run, CellInRun& cell) {
    if (run >= 50) cell = {.value = cell.value / 2, .model = "A100"};
  })));
  EXPECT_FALSE(alarms(simulate(100, [](int run, CellInRun& cell) {
    if (run >= 50) cell = {.value = cell.value / 2, .workload_version = 2};
  })));
}

TEST_F(Histories, ARenamedDriverIsOneLineAndDriversThatAlternateAreTwo) {
  const History renamed = simulate(40, [](int run, CellInRun& cell) {
    if (run >= 20) cell = {.value = cell.value / 2, .driver = "pocl-7.1"};
  });
  EXPECT_THAT(places(renamed.change_points), ElementsAre(20));
  const History alternating = simulate(40, [](int run, CellInRun& cell) {
    if (run % 2 == 1) cell = {.value = cell.value / 2, .driver = "pocl-7.1"};
  });
  EXPECT_EQ(alternating.series.size(), 4);
}

TEST_F(Histories, ADriverThatTakesOverAfterAShortOverlapIsSetAgainstTheOldOne) {
  const auto overlap_of = [&](int runs) {
    return simulate(80, [=](int run, CellInRun& cell) {
      if (run >= 40)
        cell = {.value = cell.value / 2, .driver = "new", .beside = run < 40 + runs ? "pocl" : ""};
    });
  };
  for (const int runs : {1, 10}) {
    const History history = overlap_of(runs);
    ASSERT_THAT(places(history.change_points), ElementsAre(40));
    EXPECT_TRUE(history.change_points[0].stands);
    EXPECT_NEAR(history.change_points[0].ratio.value_or(0), 0.5, 0.02);
    EXPECT_THAT(history.notes, Not(Contains(HasSubstr("was not compared with"))));
  }
  const auto says_so = Contains(HasSubstr("new 6.0 was not compared with pocl 6.0"));
  EXPECT_THAT(overlap_of(11).cannot_tell, says_so);
  EXPECT_THAT(overlap_of(40).notes, says_so);
}

TEST_F(Histories, AnUpgradeThatComesWithANewSeriesIsNotCleared) {
  const History history = simulate(40, [&](int run, CellInRun& cell) {
    if (run >= 20) cell = {.version = "7.1", .workload_version = 2};
  });
  EXPECT_THAT(history.cannot_tell, Contains(HasSubstr("pocl 7.1 was not compared with pocl 6.0")));
  EXPECT_EQ(history.verdict(), HistoryVerdict::cannot_tell);
}

TEST_F(Histories, ADeviceThatAnUpgradeRenamesKeepsItsSeries) {
  for (const bool has_uuid : {false, true}) {
    const History history = simulate(20, [&](int run, CellInRun& cell) {
      if (run >= 10) cell = {.value = cell.value / 2, .version = "7.1", .model = "Arc A770"};
      if (!has_uuid) return;
      cell.device = "GPU-1";
      cell.host = fmt::format("runner-{}", run);
    });
    ASSERT_THAT(places(history.change_points), ElementsAre(10));
    EXPECT_TRUE(history.change_points[0].stands);
    EXPECT_THAT(history.change_points[0].also_changed,
                Contains(testing::Field(&ChangedFact::after, "Arc A770")));
  }
}

TEST_F(Histories, OtherImagesStartANewSeriesAndUnknownOnesDoNot) {
  const auto halved_with = [&](const std::optional<std::string>& earlier_images, int runs = 40) {
    return simulate(runs, [&](int run, CellInRun& cell) {
      cell.images = run < 20 ? earlier_images : "large";
      step_at(20, 0.5)(run, cell);
    });
  };
  EXPECT_FALSE(alarms(halved_with("small")));
  EXPECT_THAT(halved_with("small").notes, Contains(HasSubstr("The images of")));
  EXPECT_EQ(halved_with("small", 21).verdict(), HistoryVerdict::cannot_tell);
  EXPECT_EQ(halved_with(std::nullopt).open_regressions(), 1);
  EXPECT_THAT(halved_with(std::nullopt).notes, Contains(HasSubstr("no digest")));
}

TEST_F(Histories, AChangeInASeriesThatHasEndedIsNoOpenRegression) {
  const auto followed_by = [&](const CellInRun& later, int runs) {
    return simulate(40 + runs, [&](int run, CellInRun& cell) {
      step_at(20, 0.8)(run, cell);
      if (run >= 40) cell = later;
    });
  };
  const History history = followed_by({.workload_version = 2}, 10);
  EXPECT_EQ(history.open_regressions(), 0);
  EXPECT_TRUE(history.change_points.at(0).ended);
  EXPECT_THAT(followed_by({.model = "A100"}, 10).notes, Contains(HasSubstr("no longer runs")));
  EXPECT_EQ(followed_by({.workload_version = 2}, 9).open_regressions(), 1);
  EXPECT_EQ(followed_by({.otherwise = Outcome::unsupported}, 40).open_regressions(), 1);
}

TEST_F(Histories, AFailureEndsWithItsCellButNotBetweenItsRuns) {
  const auto until = [&](int runs) {
    return simulate(runs, [](int run, CellInRun& cell) {
      if (run > 30 || run % 15 != 0) cell.model = "A100";
      cell.failures = run == 30 ? 1 : 0;
    });
  };
  EXPECT_EQ(until(45).open_regressions(), 1);
  EXPECT_EQ(until(80).open_regressions(), 0);
}

}  // namespace
}  // namespace clrig::history
