#include "harness/analysis/history/history.hpp"

#include <fmt/chrono.h>
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "harness/stats/statistics.hpp"

namespace clrig::history {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// One cell in one run.
struct CellSpec {
  double value = 100;
  std::string driver = "pocl";
  std::string version = "6.0";
  std::string host = "node1";
  std::string kernel = "6.1";
  std::string model = "H100";
  int workload_version = 1;
  int trials = 1;
  int failures = 0;
  Outcome otherwise = Outcome::pass;
  Better better = Better::higher;
  bool bounded = false;
  // Another driver that runs the cell in the same run, at the usual speed.
  std::string beside;
  std::string device = "0";
  Outcome failure = Outcome::crash;
  std::optional<std::string> program;
  std::optional<std::string> images;
  // Of the metrics that have a tolerance.
  Metrics others;
};

// The logarithm of the factor by which a run is off.
using Noise = std::function<double(std::mt19937&)>;
using Script = std::function<void(int run, CellSpec& cell)>;

Noise lognormal(double spread) {
  return [=](std::mt19937& random) { return std::normal_distribution(0.0, spread)(random); };
}

double heavy_tailed(std::mt19937& random) {
  return 0.03 * std::student_t_distribution(2.0)(random);
}

// 3% in all, with this correlation between one run and the next.
Noise lingering(double memory) {
  return [=, last = 0.0](std::mt19937& random) mutable {
    return last = (memory * last) + lognormal(0.03 * std::sqrt(1 - (memory * memory)))(random);
  };
}

Script step_at(int first, double ratio) {
  return [=](int run, CellSpec& cell) { cell.value *= run >= first ? ratio : 1; };
}

Script upgrade_at(int first, double ratio) {
  return [=](int run, CellSpec& cell) {
    if (run < first) return;
    cell.value *= ratio;
    cell.version = "7.1";
  };
}

Script drift_of(double ratio, int runs) {
  return
      [=](int run, CellSpec& cell) { cell.value *= std::pow(ratio, static_cast<double>(run) / (runs - 1)); };
}

void add_cell(clrig::Run& run, const CellSpec& made, std::int64_t number, const std::string& started) {
  run.manifest.metrics = {{"throughput", "", made.better, "", true}};
  if (!made.others.empty()) {
    run.manifest.metrics.push_back({"startup_s", "s", Better::lower, "", true, Tolerance{50, 0.25}});
    run.manifest.metrics.push_back({"host_memory_mib", "MiB", Better::lower, "", true, Tolerance{25, 32}});
  }
  run.manifest.sittings = {
      {.host = {.name = made.host, .kernel = made.kernel},
       .drivers = {{.name = made.driver, .version = made.version, .devices = {{made.device}}}}}};
  for (int i = 0; i < made.trials; ++i) {
    Trial& trial =
        run.trials.emplace_back(Trial{.scenario = "contention",
                                      .axes = {{"processes", number}},
                                      .host = made.host,
                                      .started = started,
                                      .workload_version = made.workload_version,
                                      .workload_library = made.program,
                                      .images_digest = made.images,
                                      .driver = {made.driver, made.version},
                                      .device = {made.device, made.model},
                                      .devices = {{{made.device, made.model}}},
                                      .outcome = i < made.failures ? made.failure : made.otherwise});
    if (made.bounded) trial.lower_bounds = {"throughput"};
    if (trial.outcome == Outcome::pass) {
      trial.metrics = made.others;
      trial.metrics["throughput"] = made.value;
    } else {
      trial.failure = {.signature = std::string(name_of(trial.outcome)) + ":work"};
    }
  }
}

class Histories : public testing::Test {
 protected:
  // A run a day, each in a folder named by its number. The script is for the first cell alone.
  History simulate(int runs, const Script& script, const Noise& noise = lognormal(0.03), int cells = 1,
                   double margin = default_margin_percent) {
    RunArchive archive(known_);
    for (int number = 0; number < runs; ++number) {
      clrig::Run run{.path = std::to_string(number)};
      const std::string started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time_t{86400} * number));
      for (int cell = 0; cell < cells; ++cell) {
        CellSpec made{.value = 100 * std::exp(noise(random_))};
        if (cell == 0) script(number, made);
        if (!made.beside.empty()) add_cell(run, {.driver = made.beside}, cell, started);
        add_cell(run, made, cell, started);
      }
      archive.add(run);
    }
    return history_of(archive, margin);
  }

  static int count(int times, auto holds) {
    int hits = 0;
    for (int i = 0; i < times; ++i) hits += holds() ? 1 : 0;
    return hits;
  }

  static bool alarms(const History& history) {
    return !history.change_points.empty() || !history.trends.empty();
  }

  static std::vector<int> places(const std::vector<ChangePoint>& changes) {
    std::vector<int> runs;
    runs.reserve(changes.size());
    for (const auto& change : changes) runs.push_back(std::stoi(change.after.edge.run));
    return runs;
  }

  static bool only_step_near(int run, const History& history) {
    return history.change_points.size() == 1 && std::abs(places(history.change_points)[0] - run) <= 2;
  }

  // One run for each of those speeds, with 1% of noise.
  HistoryVerdict verdict_of(const std::vector<double>& speeds) {
    const auto script = [&](int run, CellSpec& cell) {
      cell.value *= speeds.at(static_cast<std::size_t>(run));
    };
    return simulate(static_cast<int>(speeds.size()), script, lognormal(0.01)).verdict();
  }

  std::mt19937& random() { return random_; }
  void expect(const std::string& signature) { known_.push_back({.signature = {signature}}); }

 private:
  Expectations known_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): the same test every time.
  std::mt19937 random_{1};
};

// With no margin, so that the tests alone hold the rate.
TEST_F(Histories, NoiseAloneRaisesAtMostOneAlarmInAHundred) {
  for (const Noise& noise : {lognormal(0.1), Noise(heavy_tailed)})
    EXPECT_LE(count(100, [&] { return alarms(simulate(200, upgrade_at(120, 1), noise, 1, 0)); }), 1);
}

TEST_F(Histories, APlantedStepIsFoundWhereItIs) {
  EXPECT_GE(count(40, [&] { return only_step_near(130, simulate(200, step_at(130, 0.9))); }), 37);
  EXPECT_GE(count(40, [&] { return only_step_near(130, simulate(200, step_at(130, 0.85), heavy_tailed)); }),
            34);
}

TEST_F(Histories, NoiseThatWandersIsSeldomAChangeAndHidesNoClearStep) {
  EXPECT_LE(count(30, [&] { return alarms(simulate(200, step_at(0, 1), lingering(0.8))); }), 3);
  const History history = simulate(200, step_at(130, 0.8), lingering(0.8));
  EXPECT_TRUE(only_step_near(130, history));
  EXPECT_THAT(history.notes, Contains(HasSubstr("wanders")));
}

TEST_F(Histories, AStepWithinTheMarginIsNeitherAChangeNorATrend) {
  EXPECT_FALSE(alarms(simulate(200, step_at(100, 0.96), lognormal(0.01))));
}

TEST_F(Histories, AStepThatWasUndoneIsNoOpenRegression) {
  const History history = simulate(200, [](int run, CellSpec& cell) {
    if ((run >= 50 && run < 70) || run >= 160) cell.value *= 0.7;
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(50, 70, 160));
  EXPECT_FALSE(history.change_points[0].stands);
  EXPECT_EQ(history.change_points[1].verdict, Verdict::better);
  EXPECT_TRUE(history.change_points[2].stands);
  EXPECT_NEAR(history.change_points[2].ratio.value_or(0), 0.7, 0.02);
}

TEST_F(Histories, ATimeIsWorseWhenItRises) {
  const History history = simulate(60, [](int run, CellSpec& cell) {
    cell.better = Better::lower;
    step_at(30, 1.3)(run, cell);
  });
  EXPECT_EQ(history.open_regressions(), 1);
}

TEST_F(Histories, AnUpgradeNeedsFewerRunsThanAScan) {
  const History upgraded = simulate(12, upgrade_at(6, 0.75));
  ASSERT_THAT(places(upgraded.change_points), ElementsAre(6));
  EXPECT_EQ(upgraded.change_points[0].before.edge.driver.version, "6.0");
  EXPECT_EQ(upgraded.change_points[0].after.edge.driver.version, "7.1");

  const History scanned = simulate(12, step_at(6, 0.75));
  EXPECT_THAT(scanned.change_points, IsEmpty());
  EXPECT_THAT(places(scanned.unconfirmed), ElementsAre(6));
  EXPECT_THAT(scanned.notes, Contains(HasSubstr("Too short")));
}

TEST_F(Histories, AnUpgradeIsNotBlamedForALaterStep) {
  const History history = simulate(100, [](int run, CellSpec& cell) {
    upgrade_at(50, 1)(run, cell);
    step_at(55, 0.8)(run, cell);
    if (run >= 55) cell.kernel = "6.8";
    cell.host = fmt::format("runner-{}", run);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(55));
  EXPECT_FALSE(history.change_points[0].driver_changed);
  EXPECT_THAT(history.change_points[0].also_changed,
              ElementsAre(testing::Field(&ChangedFact::what, "kernel")));
}

TEST_F(Histories, FirmwarePowerLimitLoaderAndVariablesAreNamedBesideAChange) {
  RunArchive archive;
  for (int number = 0; number < 40; ++number) {
    const bool later = number >= 20;
    DriverRecord driver{
        .name = "nvidia",
        .loader = later ? "ocl-icd 2.3" : "Khronos 3.0",
        .outcome = Outcome::pass,
        .gpus = {{.id = "GPU-1", .vbios = later ? "2" : "1", .power_limit_w = later ? 350 : 700},
                 {.id = "GPU-unused", .compute_mode = later ? "prohibited" : "default"}}};
    if (later) driver.env["CUDA_CACHE_DISABLE"] = "1";
    const Trial trial{.id = std::to_string(number),
                      .scenario = "contention",
                      .host = "node1",
                      .started = fmt::format("2026-01-01T00:{:02}:00Z", number),
                      .driver = {"nvidia"},
                      .device = {"GPU-1"},
                      .devices = {{{"GPU-1"}}},
                      .outcome = Outcome::pass,
                      .metrics = {{"throughput", (later ? 50 : 100) + (0.01 * (number % 7))}}};
    Metric throughput{.name = "throughput", .better = Better::higher};
    throughput.judged = true;
    archive.add(
        {.manifest = {.metrics = {throughput}, .sittings = {{.host = {"node1"}, .drivers = {driver}}}},
         .trials = {trial}});
  }
  const History history = history_of(archive, 5);
  ASSERT_EQ(history.change_points.size(), 1);
  EXPECT_THAT(history.change_points[0].also_changed,
              ElementsAre(testing::FieldsAre("ICD loader", "Khronos 3.0", "ocl-icd 2.3"),
                          testing::FieldsAre("firmware", "1", "2"),
                          testing::FieldsAre("power limit", "700 W", "350 W"),
                          testing::FieldsAre("variable CUDA_CACHE_DISABLE", "none", "\"1\"")));
}

TEST_F(Histories, AStepInTheNewestRunsIsUnconfirmedUnlessEnormous) {
  const History one = simulate(50, step_at(49, 0.5));
  EXPECT_THAT(places(one.unconfirmed), ElementsAre(49));
  EXPECT_EQ(one.open_regressions(), 0);
  EXPECT_EQ(simulate(20, step_at(17, 0.5)).open_regressions(), 1);
}

TEST_F(Histories, ADriftIsOneTrendAndNoStaircase) {
  const History history = simulate(200, drift_of(0.6, 200));
  EXPECT_THAT(history.change_points, IsEmpty());
  ASSERT_EQ(history.trends.size(), 1);
  EXPECT_NEAR(history.trends[0].percent_per_30_days.value_or(0), -7.4, 0.5);
  EXPECT_TRUE(history.trends[0].stands);
}

TEST_F(Histories, ALargeDeclineOfAnyShapeIsNotPutDownToWandering) {
  for (const int runs : {30, 60, 200}) {
    for (const double power : {0.5, 2.0, 5.0}) {
      for (const double noise : {0.002, 0.03}) {
        const auto decline = [=](int run, CellSpec& cell) {
          cell.value *= 1 - (0.4 * std::pow(static_cast<double>(run) / runs, power));
        };
        EXPECT_GT(simulate(runs, decline, lognormal(noise), 3).open_regressions(), 0)
            << runs << ' ' << power << ' ' << noise;
      }
    }
  }
}

TEST_F(Histories, AStepIsFoundInADrift) {
  const History history = simulate(200, [](int run, CellSpec& cell) {
    drift_of(1.3, 200)(run, cell);
    step_at(100, 0.7)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(100));
  EXPECT_NEAR(history.change_points[0].ratio.value_or(0), 0.7, 0.03);
}

TEST_F(Histories, AJumpAfterADriftIsNotPartOfIt) {
  const auto jump_at = [&](int first) {
    return simulate(40, [=](int run, CellSpec& cell) {
      drift_of(0.5, 40)(run, cell);
      upgrade_at(first, 0.7)(run, cell);
    });
  };
  EXPECT_THAT(places(jump_at(38).unconfirmed), ElementsAre(38));
  const History history = jump_at(33);
  EXPECT_THAT(places(history.change_points), ElementsAre(33));
  EXPECT_EQ(history.trends.at(0).percent_per_100_runs, std::nullopt);
}

TEST_F(Histories, SmallStepsAddUpToATrend) {
  const auto stairs = [](int run, CellSpec& cell) { cell.value *= std::pow(0.97, std::floor(run / 50.0)); };
  const History history = simulate(200, stairs, lognormal(0.003));
  EXPECT_THAT(history.change_points, IsEmpty());
  EXPECT_EQ(history.open_regressions(), 1);
}

TEST_F(Histories, ModelsAndWorkloadVersionsAreNeverMixed) {
  EXPECT_FALSE(alarms(simulate(100, [](int run, CellSpec& cell) {
    if (run >= 50) cell = {.value = cell.value / 2, .model = "A100"};
  })));
  EXPECT_FALSE(alarms(simulate(100, [](int run, CellSpec& cell) {
    if (run >= 50) cell = {.value = cell.value / 2, .workload_version = 2};
  })));
}

TEST_F(Histories, ARenamedDriverIsOneLineAndDriversThatAlternateAreTwo) {
  const History renamed = simulate(40, [](int run, CellSpec& cell) {
    if (run >= 20) cell = {.value = cell.value / 2, .driver = "pocl-7.1"};
  });
  EXPECT_THAT(places(renamed.change_points), ElementsAre(20));
  const History alternating = simulate(40, [](int run, CellSpec& cell) {
    if (run % 2 == 1) cell = {.value = cell.value / 2, .driver = "pocl-7.1"};
  });
  EXPECT_EQ(alternating.series.size(), 4);
}

TEST_F(Histories, HostsThatTakeTurnsDoNotHideAStep) {
  const History history = simulate(80, [](int run, CellSpec& cell) {
    cell.host = fmt::format("node{}", run % 4);
    cell.value *= (1 + (run % 4)) * (run >= 50 ? 0.8 : 1);
  });
  EXPECT_THAT(places(history.change_points), ElementsAre(50));
}

TEST_F(Histories, AStepOnOneOfSeveralHostsIsFound) {
  const History history = simulate(150, [](int run, CellSpec& cell) {
    cell.host = fmt::format("node{}", run % 3);
    if (run % 3 == 0) step_at(90, 0.8)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(90));
  EXPECT_EQ(history.change_points[0].name.machine, "node0 0");
}

TEST_F(Histories, AHostThatReplacesAnotherIsNamed) {
  const History history = simulate(80, [](int run, CellSpec& cell) {
    if (run >= 40) cell = {.value = cell.value / 2, .host = "node2"};
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(40));
  EXPECT_THAT(history.change_points[0].also_changed, Contains(testing::Field(&ChangedFact::after, "node2")));
}

TEST_F(Histories, ALowerBoundShowsOnlyThatItsSideIsTheHigher) {
  const auto ceiling = [&](bool bounded_after) {
    const auto script = [=](int run, CellSpec& cell) {
      cell = {.value = run < 30 ? 64.0 : 43.0, .bounded = run < 30 || bounded_after};
    };
    return simulate(60, script);
  };
  EXPECT_EQ(ceiling(false).open_regressions(), 1);
  EXPECT_THAT(ceiling(true).change_points, IsEmpty());
  EXPECT_THAT(ceiling(true).cannot_tell, Contains(HasSubstr("lower bound")));
}

TEST_F(Histories, AFailureThatBeginsAndStopsIsTwoChangesAndNotFlaky) {
  const History history =
      simulate(30, [](int run, CellSpec& cell) { cell.failures = run >= 10 && run < 14 ? 1 : 0; });
  EXPECT_THAT(places(history.change_points), ElementsAre(10, 14));
  EXPECT_EQ(history.open_regressions(), 0);
  EXPECT_THAT(history.flaky, IsEmpty());
}

TEST_F(Histories, ANewFailureInTheNewestRunIsARegression) {
  EXPECT_EQ(simulate(3, [](int run, CellSpec& cell) { cell = {.trials = 10, .failures = run / 2}; })
                .open_regressions(),
            1);
}

TEST_F(Histories, AFailureThatComesAndGoesIsFlakyAndNoChange) {
  const History history =
      simulate(100, [](int run, CellSpec& cell) { cell = {.trials = 2, .failures = run % 10 == 9 ? 1 : 0}; });
  EXPECT_THAT(history.change_points, IsEmpty());
  ASSERT_EQ(history.flaky.size(), 1);
  EXPECT_EQ(history.flaky[0].failures, 10);
  EXPECT_EQ(history.flaky[0].trials, 200);
  EXPECT_NEAR(history.flaky[0].low, 0.027, 0.001);
}

TEST_F(Histories, FlakinessThatAnUpgradeBringsIsARegression) {
  const History history = simulate(100, [](int run, CellSpec& cell) {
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
        runs, [](int run, CellSpec& cell) { cell = {.trials = 10, .failures = run < 60 ? run % 3 : 10}; });
  };
  EXPECT_THAT(places(until(61).unconfirmed), ElementsAre(60));
  EXPECT_THAT(places(until(70).change_points), ElementsAre(60));
}

TEST_F(Histories, UnsupportedTrialsAndHarnessErrorsSayNothing) {
  const History history = simulate(40, [](int run, CellSpec& cell) {
    if (run % 2 == 1) cell.otherwise = run < 20 ? Outcome::harness_error : Outcome::unsupported;
  });
  EXPECT_FALSE(alarms(history));
  EXPECT_THAT(history.flaky, IsEmpty());
  EXPECT_EQ(history.series.at(0).runs, 20);
  EXPECT_THAT(history.gaps, Contains(HasSubstr("could not run")));
  EXPECT_EQ(history.verdict(), HistoryVerdict::incomplete);
}

TEST_F(Histories, ADriverThatTakesOverAfterAShortOverlapIsSetAgainstTheOldOne) {
  const auto overlap_of = [&](int runs) {
    return simulate(80, [=](int run, CellSpec& cell) {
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
  const History history = simulate(40, [&](int run, CellSpec& cell) {
    if (run >= 20) cell = {.version = "7.1", .workload_version = 2};
  });
  EXPECT_THAT(history.cannot_tell, Contains(HasSubstr("pocl 7.1 was not compared with pocl 6.0")));
  EXPECT_EQ(history.verdict(), HistoryVerdict::cannot_tell);
}

TEST_F(Histories, ADeviceThatAnUpgradeRenamesKeepsItsSeries) {
  for (const bool has_uuid : {false, true}) {
    const History history = simulate(20, [&](int run, CellSpec& cell) {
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
    return simulate(20, [=](int run, CellSpec& cell) {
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
    const auto script = [=](int run, CellSpec& cell) {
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
    return simulate(40, [=](int run, CellSpec& cell) { cell.others[metric] = run < 20 ? before : after; });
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

TEST_F(Histories, OtherImagesStartANewSeriesAndUnknownOnesDoNot) {
  const auto halved_with = [&](const std::optional<std::string>& earlier_images, int runs = 40) {
    return simulate(runs, [&](int run, CellSpec& cell) {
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

TEST_F(Histories, AProgramThatIsRebuiltForEachRunIsNamedBesideAChange) {
  const History history = simulate(40, [](int run, CellSpec& cell) {
    cell.program = fmt::format("job {}", run);
    step_at(20, 0.5)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(20));
  EXPECT_THAT(history.change_points[0].also_changed,
              ElementsAre(testing::Field(&ChangedFact::after, "job 20")));
}

// Hosts a and b take turns of `turn` runs. The script is for b.
Script on_second_host(const Script& script, int turn = 1) {
  return [=](int run, CellSpec& cell) {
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
      const auto fail = [=](int run, CellSpec& cell) {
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
  const History history = simulate(48, [](int run, CellSpec& cell) {
    cell = {.value = cell.value * (1 + (run % 8)), .host = std::to_string(run % 8)};
    upgrade_at(32, 0.8)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(32));
  EXPECT_TRUE(history.change_points[0].stands && history.change_points[0].driver_changed);
}

TEST_F(Histories, AFlakyFailureIsNotNewOnEachHost) {
  EXPECT_FALSE(alarms(simulate(40, [](int run, CellSpec& cell) {
    cell = {.host = std::to_string(run % 4), .trials = 5, .failures = run == 4 || run == 39 ? 1 : 0};
  })));
}

TEST_F(Histories, AFailureIsNotUndoneByItsHostsSuccessor) {
  const auto until = [&](int runs) {
    return simulate(runs, [](int run, CellSpec& cell) {
      cell = {.host = run < 20 ? "a" : "b", .failures = run >= 10 && run < 20 ? 1 : 0};
    });
  };
  EXPECT_EQ(until(22).open_regressions(), 1);
  EXPECT_TRUE(until(40).change_points.at(0).ended);
}

TEST_F(Histories, AStrayFailureDoesNotHideAnOutage) {
  for (const int trials : {1, 5}) {
    for (int first = 11; first <= 17; ++first) {
      const History history = simulate(20, [=](int run, CellSpec& cell) {
        cell = {.trials = trials, .failures = run >= first ? trials : static_cast<int>(run == 3)};
      });
      EXPECT_THAT(places(history.change_points), ElementsAre(first));
      EXPECT_EQ(history.open_regressions(), 1);
    }
  }
}

TEST_F(Histories, AStrayFailureDoesNotKeepAnOutageOpen) {
  const History history = simulate(40, [](int run, CellSpec& cell) {
    cell = {.trials = 5, .failures = run >= 10 && run < 14 ? 5 : static_cast<int>(run == 30)};
  });
  EXPECT_THAT(places(history.change_points), ElementsAre(10, 14));
  EXPECT_EQ(history.open_regressions(), 0);
}

TEST_F(Histories, AFrequentFailureInThreeSuccessiveRunsIsNoOutage) {
  EXPECT_FALSE(alarms(
      simulate(40, [](int run, CellSpec& cell) { cell.failures = run % 2 == 1 || run == 38 ? 1 : 0; })));
}

TEST_F(Histories, AChangeInASeriesThatHasEndedIsNoOpenRegression) {
  const auto followed_by = [&](const CellSpec& later, int runs) {
    return simulate(40 + runs, [&](int run, CellSpec& cell) {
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
    return simulate(runs, [](int run, CellSpec& cell) {
      if (run > 30 || run % 15 != 0) cell.model = "A100";
      cell.failures = run == 30 ? 1 : 0;
    });
  };
  EXPECT_EQ(until(45).open_regressions(), 1);
  EXPECT_EQ(until(80).open_regressions(), 0);
}

TEST_F(Histories, TheEndOfABriefGainIsNoRegression) {
  const auto gain = [&](int runs, const Script& also) {
    return simulate(120, [&](int run, CellSpec& cell) {
      if (run >= 50 && run < 50 + runs) cell.value *= 1.25;
      also(run, cell);
    });
  };
  const History blip = gain(12, step_at(0, 1));
  ASSERT_THAT(places(blip.change_points), ElementsAre(50, 62));
  EXPECT_TRUE(blip.change_points[1].ends_blip);
  EXPECT_EQ(blip.open_regressions(), 0);
  EXPECT_EQ(gain(40, step_at(0, 1)).open_regressions(), 1);
  EXPECT_EQ(gain(12, upgrade_at(62, 1)).open_regressions(), 1);
  EXPECT_EQ(gain(12, step_at(62, 0.8)).open_regressions(), 1);
  EXPECT_EQ(gain(12, step_at(25, 0.8)).open_regressions(), 1);
}

Script flaky_on(int hosts, std::mt19937& random) {
  return [hosts, &random](int run, CellSpec& cell) {
    cell.host = std::to_string(run % hosts);
    cell.failures = std::bernoulli_distribution(0.3)(random) ? 1 : 0;
  };
}

TEST_F(Histories, FrequentFailuresAreSeldomAnOutageOnAnyHost) {
  EXPECT_LE(count(40, [&] { return alarms(simulate(200, flaky_on(8, random()))); }), 2);
}

TEST_F(Histories, DISABLED_FlakyLongSimulation) {
  for (const int hosts : {1, 8}) {
    fmt::print("false alarms, 30% of trials fail, {} hosts: {} of 500\n", hosts,
               count(500, [&] { return alarms(simulate(200, flaky_on(hosts, random()))); }));
  }
}

TEST_F(Histories, DISABLED_ClearingLongSimulation) {
  constexpr int times = 200;
  const auto row = [&](std::string_view what, const Noise& noise, int cells, const auto& script_for) {
    fmt::print("| {} |", what);
    for (const int runs : {2, 5, 20, 100}) {
      fmt::print(" {} |", count(times, [&] {
                   return simulate(runs, script_for(runs), noise, cells).verdict() == HistoryVerdict::cleared;
                 }));
    }
    fmt::print("\n");
  };
  const auto steady = [](int /*runs*/) { return step_at(0, 1); };
  const auto last_falls = [](int runs) { return step_at(runs - 1, 0.6); };
  row("no change, 3%, 20 cells", lognormal(0.03), 20, steady);
  row("no change, 6%, 20 cells", lognormal(0.06), 20, steady);
  row("no change, 10%, 20 cells", lognormal(0.1), 20, steady);
  row("no change, 10%", lognormal(0.1), 1, steady);
  row("no change, heavy tails", heavy_tailed, 1, steady);
  row("no change, correlation 0.9", lingering(0.9), 1, steady);
  row("last run 40% slower, 3%, 1 cell of 20", lognormal(0.03), 20, last_falls);
  row("last run 40% slower, 10%", lognormal(0.1), 1, last_falls);
  row("drift to 40% slower, 3%", lognormal(0.03), 1, [](int runs) { return drift_of(0.6, runs); });
}

// The figures in docs/method.md.
TEST_F(Histories, DISABLED_LongSimulation) {
  // Prints a count, and returns the least rate that it is likely to have come from.
  const auto rate = [&](std::string_view what, int times, auto holds) {
    const int hits = count(times, holds);
    fmt::print("{}: {} of {}\n", what, hits, times);
    return interval_of_rate({static_cast<std::size_t>(hits), static_cast<std::size_t>(times)}, 0.9).low;
  };
  const Noise bimodal = [](std::mt19937& random) {
    return lognormal(0.03)(random) - (std::bernoulli_distribution(0.3)(random) ? 0.2 : 0);
  };
  for (const double margin : {5.0, 0.0}) {
    const auto false_alarms = [&](std::string_view what, const Noise& noise, int times = 1000, int cells = 1,
                                  const Script& script = upgrade_at(120, 1)) {
      return rate(fmt::format("false alarms, margin {}, {}", margin, what), times,
                  [&] { return alarms(simulate(200, script, noise, cells, margin)); });
    };
    EXPECT_LE(false_alarms("10% lognormal", lognormal(0.1)), 0.01);
    EXPECT_LE(false_alarms("heavy tails", heavy_tailed), 0.01);
    EXPECT_LE(false_alarms("bimodal", bimodal), 0.01);
    EXPECT_LE(false_alarms("10% lognormal, 20 cells", lognormal(0.1), 300, 20), 0.01);
    false_alarms("8 hosts", lognormal(0.1), 1000, 1, [](int run, CellSpec& cell) {
      cell = {.value = cell.value * (1 + (run % 8)), .host = std::to_string(run % 8)};
    });
    for (const double memory : {0.5, 0.9})
      false_alarms(fmt::format("correlation {}", memory), lingering(memory), 500);
  }
  const auto found = [&](std::string_view what, int runs, int at, const Script& script, const Noise& noise,
                         int cells = 1) {
    int stood = 0;
    rate(fmt::format("{}: one step, within 2 runs", what), cells > 1 ? 100 : 500, [&] {
      const History history = simulate(runs, script, noise, cells);
      stood += history.open_regressions() > 0 ? 1 : 0;
      return only_step_near(at, history);
    });
    fmt::print("  exits 1: {}\n", stood);
  };
  found("10% at 130 of 200", 200, 130, step_at(130, 0.9), lognormal(0.03));
  found("the same in 1 cell of 20", 200, 130, step_at(130, 0.9), lognormal(0.03), 20);
  found("the same with heavy tails", 200, 130, step_at(130, 0.9), heavy_tailed);
  found("the same with 10% noise", 200, 130, step_at(130, 0.9), lognormal(0.1));
  found("the same with correlation 0.5", 200, 130, step_at(130, 0.9), lingering(0.5));
  found("the same with correlation 0.9", 200, 130, step_at(130, 0.9), lingering(0.9));
  found("10% in the last 5 of 200", 200, 195, step_at(195, 0.9), lognormal(0.03));
  found("the same at an upgrade", 200, 195, upgrade_at(195, 0.9), lognormal(0.03));
  found("10% at 7 of 14", 14, 7, step_at(7, 0.9), lognormal(0.03));
  found("the same at an upgrade", 14, 7, upgrade_at(7, 0.9), lognormal(0.03));
  rate("drift to 0.7 from run 100: trends and no step", 500, [&] {
    const auto late = [](int run, CellSpec& cell) { drift_of(0.7, 100)(std::max(run - 100, 0), cell); };
    const History history = simulate(200, late);
    return !history.trends.empty() && history.change_points.empty();
  });
  rate("false alarms, 2% of trials fail", 500, [&] {
    const auto flaky = [&](int /*run*/, CellSpec& cell) {
      cell.trials = 5;
      cell.failures = std::binomial_distribution(cell.trials, 0.02)(random());
    };
    return alarms(simulate(200, flaky));
  });
  for (const double ratio : {0.9, 0.6}) {
    rate(fmt::format("drift to {}: one trend and no step", ratio), 500, [&] {
      const History history = simulate(200, drift_of(ratio, 200));
      return history.trends.size() == 1 && history.change_points.empty();
    });
  }
}

}  // namespace
}  // namespace clrig::history
