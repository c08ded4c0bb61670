// Changes in failure rates, outages and flaky cells.
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(Histories, AFailureThatBeginsAndStopsIsTwoChangesAndNotFlaky) {
  const History history =
      simulate(30, [](int run, CellInRun& cell) { cell.failures = run >= 10 && run < 14 ? 1 : 0; });
  EXPECT_THAT(places(history.change_points), ElementsAre(10, 14));
  EXPECT_EQ(history.open_regressions(), 0);
  EXPECT_THAT(history.flaky, IsEmpty());
}

TEST_F(Histories, ANewFailureInTheNewestRunIsARegression) {
  EXPECT_EQ(simulate(3, [](int run, CellInRun& cell) { cell = {.trials = 10, .failures = run / 2}; })
                .open_regressions(),
            1);
}

TEST_F(Histories, AFailureThatComesAndGoesIsFlakyAndNoChange) {
  const History history = simulate(
      100, [](int run, CellInRun& cell) { cell = {.trials = 2, .failures = run % 10 == 9 ? 1 : 0}; });
  EXPECT_THAT(history.change_points, IsEmpty());
  ASSERT_EQ(history.flaky.size(), 1);
  EXPECT_EQ(history.flaky[0].failures, 10);
  EXPECT_EQ(history.flaky[0].trials, 200);
  EXPECT_NEAR(history.flaky[0].low, 0.027, 0.001);
}

TEST_F(Histories, FlakinessThatAnUpgradeBringsIsARegression) {
  const History history = simulate(100, [](int run, CellInRun& cell) {
    upgrade_at(70, 1)(run, cell);
    cell.failures = run >= 70 && run % 3 == 2 ? 1 : 0;
  });
  EXPECT_THAT(places(history.change_points), ElementsAre(70));
  EXPECT_EQ(history.open_regressions(), 1);
  ASSERT_EQ(history.flaky.size(), 1);
  EXPECT_EQ(history.flaky[0].trials, 30);
}

TEST_F(Histories, AFlakyFailureThatBecomesTotalIsAChange) {
  const auto until = [&](int runs) {
    return simulate(
        runs, [](int run, CellInRun& cell) { cell = {.trials = 10, .failures = run < 60 ? run % 3 : 10}; });
  };
  EXPECT_THAT(places(until(61).unconfirmed), ElementsAre(60));
  EXPECT_THAT(places(until(70).change_points), ElementsAre(60));
}

TEST_F(Histories, AStrayFailureDoesNotHideAnOutage) {
  for (const int trials : {1, 5}) {
    for (int first = 11; first <= 17; ++first) {
      const History history = simulate(20, [=](int run, CellInRun& cell) {
        cell = {.trials = trials, .failures = run >= first ? trials : static_cast<int>(run == 3)};
      });
      EXPECT_THAT(places(history.change_points), ElementsAre(first));
      EXPECT_EQ(history.open_regressions(), 1);
    }
  }
}

TEST_F(Histories, AStrayFailureDoesNotKeepAnOutageOpen) {
  const History history = simulate(40, [](int run, CellInRun& cell) {
    cell = {.trials = 5, .failures = run >= 10 && run < 14 ? 5 : static_cast<int>(run == 30)};
  });
  EXPECT_THAT(places(history.change_points), ElementsAre(10, 14));
  EXPECT_EQ(history.open_regressions(), 0);
}

TEST_F(Histories, AFrequentFailureInThreeSuccessiveRunsIsNoOutage) {
  EXPECT_FALSE(alarms(
      simulate(40, [](int run, CellInRun& cell) { cell.failures = run % 2 == 1 || run == 38 ? 1 : 0; })));
}

}  // namespace
}  // namespace clrig::history
