// Steps and trends in figures, and what is named beside them.
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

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
  const History history = simulate(200, [](int run, CellInRun& cell) {
    if ((run >= 50 && run < 70) || run >= 160) cell.value *= 0.7;
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(50, 70, 160));
  EXPECT_FALSE(history.change_points[0].stands);
  EXPECT_EQ(history.change_points[1].verdict, Verdict::better);
  EXPECT_TRUE(history.change_points[2].stands);
  EXPECT_NEAR(history.change_points[2].ratio.value_or(0), 0.7, 0.02);
}

TEST_F(Histories, ATimeIsWorseWhenItRises) {
  const History history = simulate(60, [](int run, CellInRun& cell) {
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
  const History history = simulate(100, [](int run, CellInRun& cell) {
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
        const auto decline = [=](int run, CellInRun& cell) {
          cell.value *= 1 - (0.4 * std::pow(static_cast<double>(run) / runs, power));
        };
        EXPECT_GT(simulate(runs, decline, lognormal(noise), 3).open_regressions(), 0)
            << runs << ' ' << power << ' ' << noise;
      }
    }
  }
}

TEST_F(Histories, AStepIsFoundInADrift) {
  const History history = simulate(200, [](int run, CellInRun& cell) {
    drift_of(1.3, 200)(run, cell);
    step_at(100, 0.7)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(100));
  EXPECT_NEAR(history.change_points[0].ratio.value_or(0), 0.7, 0.03);
}

TEST_F(Histories, AJumpAfterADriftIsNotPartOfIt) {
  const auto jump_at = [&](int first) {
    return simulate(40, [=](int run, CellInRun& cell) {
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
  const auto stairs = [](int run, CellInRun& cell) { cell.value *= std::pow(0.97, std::floor(run / 50.0)); };
  const History history = simulate(200, stairs, lognormal(0.003));
  EXPECT_THAT(history.change_points, IsEmpty());
  EXPECT_EQ(history.open_regressions(), 1);
}

TEST_F(Histories, ALowerBoundShowsOnlyThatItsSideIsTheHigher) {
  const auto ceiling = [&](bool bounded_after) {
    const auto script = [=](int run, CellInRun& cell) {
      cell = {.value = run < 30 ? 64.0 : 43.0, .bounded = run < 30 || bounded_after};
    };
    return simulate(60, script);
  };
  EXPECT_EQ(ceiling(false).open_regressions(), 1);
  EXPECT_THAT(ceiling(true).change_points, IsEmpty());
  EXPECT_THAT(ceiling(true).cannot_tell, Contains(HasSubstr("lower bound")));
}

TEST_F(Histories, AProgramThatIsRebuiltForEachRunIsNamedBesideAChange) {
  const History history = simulate(40, [](int run, CellInRun& cell) {
    cell.program = fmt::format("job {}", run);
    step_at(20, 0.5)(run, cell);
  });
  ASSERT_THAT(places(history.change_points), ElementsAre(20));
  EXPECT_THAT(history.change_points[0].also_changed,
              ElementsAre(testing::Field(&ChangedFact::after, "job 20")));
}

TEST_F(Histories, TheEndOfABriefGainIsNoRegression) {
  const auto gain = [&](int runs, const CellScript& also) {
    return simulate(120, [&](int run, CellInRun& cell) {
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

}  // namespace
}  // namespace clrig::history
