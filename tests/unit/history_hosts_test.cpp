// Histories whose runs come from several hosts.
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Histories, HostsThatTakeTurnsDoNotHideAStep) {
  const History history = simulate(80, [](int run, CellInRun& cell) {
    cell.host = fmt::format("node{}", run % 4);
    cell.value *= (1 + (run % 4)) * (run >= 50 ? 0.8 : 1);
  });
  EXPECT_THAT(places(history.change_points), ElementsAre(50));
}

TEST_F(Histories, AStepOnOneOfSeveralHostsIsFound) {
  const History history = simulate(150, [](int run, CellInRun& cell) {
    cell.host = fmt::format("node{}", run % 3);
    if (run % 3 == 0) step_at(90, 0.8)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(90));
  EXPECT_EQ(history.change_points[0].name.machine, "node0 0");
}

TEST_F(Histories, AHostThatReplacesAnotherIsNamed) {
  const History history = simulate(80, [](int run, CellInRun& cell) {
    if (run >= 40) cell = {.value = cell.value / 2, .host = "node2"};
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(40));
  EXPECT_THAT(history.change_points[0].also_changed, Contains(testing::Field(&ChangedFact::after, "node2")));
}

// Hosts a and b take turns of `turn` runs. The script is for b.
CellScript on_second_host(const CellScript& script, int turn = 1) {
  return [=](int run, CellInRun& cell) {
    const bool second = (run / turn) % 2 == 0;
    cell.host = second ? "b" : "a";
    if (second) script(run, cell);
  };
}

TEST_F(Histories, AnUpgradeOnOneHostIsNotTakenForItsSpeed) {
  for (const int runs : {40, 56, 64}) {
    const History history = simulate(runs, on_second_host(upgrade_at(20, 0.5)));
    ASSERT_THAT(places(history.change_points), ElementsAre(20)) << runs;
    const ChangePoint& change = history.change_points[0];
    EXPECT_TRUE(change.stands && change.driver_changed);
    EXPECT_EQ(change.name.machine, "b 0");
    EXPECT_NEAR(change.ratio.value_or(0), 0.5, 0.03);
  }
}

TEST_F(Histories, AnOutageOnOneHostIsOneChangeThatOtherHostsDoNotUndo) {
  for (const char* version : {"6.0", "9"}) {
    for (const int turn : {1, 5}) {
      const auto fail = [=](int run, CellInRun& cell) {
        cell.version = version;
        cell.failures = run >= 20 ? 1 : 0;
      };
      const History history = simulate(40, on_second_host(fail, turn));
      ASSERT_THAT(places(history.change_points), ElementsAre(20)) << version << ' ' << turn;
      EXPECT_TRUE(history.change_points[0].stands);
      EXPECT_FALSE(history.change_points[0].driver_changed);
      EXPECT_EQ(history.change_points[0].name.machine, "b 0");
      EXPECT_THAT(history.flaky, IsEmpty());
    }
  }
}

TEST_F(Histories, HostsWithAVersionEachAreNoChangeAndAreSaidToBeUnjudged) {
  const History history = simulate(40, on_second_host(upgrade_at(0, 0.5)));
  EXPECT_FALSE(alarms(history));
  EXPECT_THAT(history.notes, Contains(HasSubstr("was not compared with")));
}

TEST_F(Histories, HostsShowTogetherWhatNoneHasTheRunsFor) {
  const History history = simulate(48, [](int run, CellInRun& cell) {
    cell = {.value = cell.value * (1 + (run % 8)), .host = std::to_string(run % 8)};
    upgrade_at(32, 0.8)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(32));
  EXPECT_TRUE(history.change_points[0].stands && history.change_points[0].driver_changed);
}

TEST_F(Histories, AFlakyFailureIsNotNewOnEachHost) {
  EXPECT_FALSE(alarms(simulate(40, [](int run, CellInRun& cell) {
    cell = {.host = std::to_string(run % 4), .trials = 5, .failures = run == 4 || run == 39 ? 1 : 0};
  })));
}

TEST_F(Histories, AFailureIsNotUndoneByItsHostsSuccessor) {
  const auto until = [&](int runs) {
    return simulate(runs, [](int run, CellInRun& cell) {
      cell = {.host = run < 20 ? "a" : "b", .failures = run >= 10 && run < 20 ? 1 : 0};
    });
  };
  EXPECT_EQ(until(22).open_regressions(), 1);
  EXPECT_TRUE(until(40).change_points.at(0).ended);
}

}  // namespace
}  // namespace clrig::history
