// When a history is cleared, and when it is not.
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Histories, UnsupportedTrialsAndHarnessErrorsSayNothing) {
  const History history = simulate(40, [](int run, CellInRun& cell) {
    if (run % 2 == 1) cell.otherwise = run < 20 ? Outcome::harness_error : Outcome::unsupported;
  });
  EXPECT_FALSE(alarms(history));
  EXPECT_THAT(history.flaky, IsEmpty());
  EXPECT_EQ(history.series.at(0).runs, 20);
  EXPECT_THAT(history.gaps, Contains(HasSubstr("could not run")));
  EXPECT_EQ(history.verdict(), HistoryVerdict::incomplete);
}

std::vector<double> speeds_of(std::initializer_list<std::pair<std::size_t, double>> levels) {
  std::vector<double> speeds;
  for (const auto& [runs, speed] : levels) speeds.insert(speeds.end(), runs, speed);
  return speeds;
}

TEST_F(Histories, NoLargeFallIsClearedWhereverItLies) {
  for (const std::size_t before : {1U, 2U, 3U, 4U, 8U, 18U}) {
    for (const std::size_t after : {1U, 2U, 4U, 13U, 30U}) {
      for (const double speed : {0.05, 0.6})
        EXPECT_NE(verdict_of(speeds_of({{before, 1}, {after, speed}})), HistoryVerdict::cleared)
            << before << '+' << after;
    }
  }
  EXPECT_EQ(verdict_of(speeds_of({{18, 1}, {2, 0.05}})), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of(speeds_of({{18, 1}, {2, 0.85}})), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of(speeds_of({{4, 1}, {4, 0.05}})), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of(speeds_of({{4, 1}, {20, 0.05}})), HistoryVerdict::worse);
}

TEST_F(Histories, ASpeedUpHidesNoFall) {
  EXPECT_EQ(verdict_of({1, 20, 1.0 / 12}), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of({1, 1, 1, 20, 1.0 / 12}), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of(speeds_of({{5, 1}, {3, 20}, {1, 1}})), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of(speeds_of({{40, 1}, {15, 20}, {15, 1}})), HistoryVerdict::worse);
}

TEST_F(Histories, ADriftIsNotClearedHoweverFewItsRuns) {
  for (int runs = 3; runs <= 30; ++runs)
    EXPECT_NE(simulate(runs, drift_of(0.6, runs), lognormal(0.01)).verdict(), HistoryVerdict::cleared)
        << runs;
}

TEST_F(Histories, SoundRunsAreClearedFromTheSecondOn) {
  EXPECT_EQ(verdict_of({1}), HistoryVerdict::cannot_tell);
  EXPECT_EQ(verdict_of({1, 0.9}), HistoryVerdict::cleared);
  EXPECT_EQ(verdict_of({1, 1, 1, 20}), HistoryVerdict::cleared);
  EXPECT_EQ(verdict_of({1, 1, 1, 0.05, 1, 1}), HistoryVerdict::cleared);
  for (int runs = 2; runs <= 30; ++runs)
    EXPECT_EQ(simulate(runs, step_at(0, 1), lognormal(0.03), 5).verdict(), HistoryVerdict::cleared) << runs;
}

TEST_F(Histories, WrongResultsAreNeverClearedUnlessTheyAreExpected) {
  const auto wrong_in = [&](int first, int end, int failures, int upgrade = 99) {
    return simulate(20, [=](int run, CellInRun& cell) {
      cell = {.version = run < upgrade ? "6.0" : "7.1",
              .trials = 5,
              .failures = run >= first && run < end ? failures : 0,
              .failure = Outcome::wrong_result};
    });
  };
  EXPECT_EQ(wrong_in(0, 20, 5).verdict(), HistoryVerdict::worse);
  EXPECT_EQ(wrong_in(0, 20, 5).wrong_results.at(0).failures, 100);
  EXPECT_EQ(wrong_in(3, 4, 1).verdict(), HistoryVerdict::worse);
  EXPECT_EQ(wrong_in(0, 10, 5, 10).verdict(), HistoryVerdict::cleared);
  EXPECT_EQ(wrong_in(0, 19, 1, 19).verdict(), HistoryVerdict::cannot_tell);
  expect("wrong-result:*");
  EXPECT_EQ(wrong_in(0, 20, 5).verdict(), HistoryVerdict::cleared);
  EXPECT_EQ(wrong_in(18, 20, 1).verdict(), HistoryVerdict::cleared);
}

TEST_F(Histories, AFailureThatIsFrequentOrRisesIsNotCleared) {
  const auto failing = [&](int once, int usually, int lately) {
    const auto script = [=](int run, CellInRun& cell) {
      cell = {.trials = 10, .failures = (run < 18 ? usually : lately) + (run == 3 ? once : 0)};
    };
    return simulate(20, script).verdict();
  };
  EXPECT_EQ(failing(1, 0, 0), HistoryVerdict::cleared);
  EXPECT_EQ(failing(1, 0, 10), HistoryVerdict::cannot_tell);
  EXPECT_EQ(failing(1, 0, 3), HistoryVerdict::cannot_tell);
  EXPECT_EQ(failing(0, 3, 3), HistoryVerdict::cannot_tell);
  EXPECT_EQ(failing(0, 10, 10), HistoryVerdict::cannot_tell);
  expect("crash:*");
  EXPECT_EQ(failing(0, 3, 3), HistoryVerdict::cleared);
}

TEST_F(Histories, ARateOfNothingIsNoPass) {
  EXPECT_EQ(verdict_of({1, 1, 1, 0}), HistoryVerdict::incomplete);
}

TEST_F(Histories, StartUpAndMemoryAreJudgedAtTheirTolerances) {
  const auto change = [&](const char* metric, double before, double after) {
    return simulate(40, [=](int run, CellInRun& cell) { cell.others[metric] = run < 20 ? before : after; });
  };
  EXPECT_EQ(change("startup_s", 1, 10).verdict(), HistoryVerdict::worse);
  EXPECT_EQ(change("host_memory_mib", 200, 800).verdict(), HistoryVerdict::worse);
  EXPECT_EQ(change("startup_s", 10, 0.1).change_points.at(0).verdict, Verdict::better);
  for (const History& history :
       {change("startup_s", 1, 1.4), change("startup_s", 0.05, 0.2), change("host_memory_mib", 200, 240)}) {
    EXPECT_EQ(history.verdict(), HistoryVerdict::cleared);
    EXPECT_THAT(history.change_points, IsEmpty());
    EXPECT_THAT(history.notes, IsEmpty());
  }
}

}  // namespace
}  // namespace clrig::history
