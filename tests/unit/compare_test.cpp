#include "harness/analysis/compare/compare.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "harness/util/text.hpp"

namespace clrig {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

using Runs = std::vector<Run>;

struct CellSpec {
  std::string driver = "old";
  double throughput = 100;
  int trials = 10;
  int failures = 0;
  std::int64_t processes = 1;
  std::string host = "node1";
  DeviceName device{"GPU-1", "H100"};
  int workload_version = 1;
  Outcome otherwise = Outcome::pass;
  bool bounded = false;
};

class Compare : public testing::Test {
 protected:
  clrig::Run run_of(const std::vector<CellSpec>& cells, double noise = 0.01) {
    clrig::Run run{.manifest = {.metrics = {{"throughput", "", Better::higher, "", true}}}};
    for (const CellSpec& made : cells) {
      add_once(run.manifest.plan.drivers, made.driver);
      for (int i = 0; i < made.trials; ++i) {
        Trial& trial =
            run.trials.emplace_back(Trial{.scenario = "contention",
                                          .axes = {{"processes", made.processes}},
                                          .host = made.host,
                                          .workload_version = made.workload_version,
                                          .driver = {made.driver},
                                          .device = made.device,
                                          .devices = {{made.device}},
                                          .outcome = i < made.failures ? Outcome::crash : made.otherwise});
        if (made.bounded) trial.lower_bounds = {"throughput"};
        if (trial.outcome != Outcome::pass) {
          trial.failure = {.signature = "crash:work:SIGSEGV"};
        } else {
          trial.metrics["throughput"] = made.throughput * std::lognormal_distribution(0.0, noise)(random_);
        }
      }
    }
    return run;
  }

  Verdict verdict(const CellSpec& baseline, CellSpec candidate, std::string_view metric = "throughput") {
    candidate.driver = "new";
    const auto rows = compare(Runs{run_of({baseline, candidate})}, {}).comparisons;
    const auto row = std::ranges::find(rows, metric, &Comparison::metric);
    return rows.at(static_cast<std::size_t>(row - rows.begin())).verdict;
  }

 private:
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): repeatable
};

TEST_F(Compare, JudgesSpeedAgainstTheMargin) {
  EXPECT_EQ(verdict({}, {.throughput = 90}), Verdict::worse);
  EXPECT_EQ(verdict({}, {.throughput = 110}), Verdict::better);
  EXPECT_EQ(verdict({}, {.throughput = 97}), Verdict::same);
}

TEST_F(Compare, DoesNotJudgeOnTooFewTrialsOrAcrossWorkloadVersions) {
  EXPECT_EQ(verdict({.trials = 2}, {.trials = 2}), Verdict::inconclusive);
  EXPECT_EQ(verdict({.trials = 4}, {.throughput = 1, .trials = 4}), Verdict::inconclusive);
  EXPECT_EQ(verdict({}, {.throughput = 1, .workload_version = 2}), Verdict::inconclusive);
}

TEST_F(Compare, AGrossChangeNeedsFewerTrialsAndSurvivesAnOutlier) {
  const auto among_many = [&](int trials, const std::vector<CellSpec>& more) {
    std::vector<CellSpec> cells = more;
    for (std::int64_t processes = 1; processes <= 20; ++processes) {
      cells.push_back({.trials = trials, .processes = processes});
      cells.push_back({.driver = "new",
                       .throughput = processes == 1 ? 20.0 : 100.0,
                       .trials = trials,
                       .processes = processes});
    }
    return compare(Runs{run_of(cells)}, {}).count(Verdict::worse);
  };
  EXPECT_EQ(among_many(5, {}), 1);
  EXPECT_EQ(among_many(9, {{.throughput = 1, .trials = 1}}), 1);
}

TEST_F(Compare, SaysHowManyTrialsItWouldTake) {
  const Analysis analysis =
      compare(Runs{run_of({{.trials = 3}, {.driver = "new", .throughput = 80, .trials = 3}})}, {});
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("at least 5 trials on each side")));
}

TEST_F(Compare, ExplainsARatioThatPointsAgainstItsMedians) {
  const auto notes_with_slow_trials = [&](int slow) {
    const std::vector<CellSpec> cells{{.throughput = 100, .trials = 3},
                                      {.throughput = 200, .trials = 2},
                                      {.driver = "new", .throughput = 110, .trials = 3},
                                      {.driver = "new", .throughput = 50, .trials = slow}};
    return compare(Runs{run_of(cells)}, {}).notes;
  };
  const auto explanation = Contains(HasSubstr("not the ratio of the two medians"));
  EXPECT_THAT(notes_with_slow_trials(2), explanation);
  EXPECT_THAT(notes_with_slow_trials(0), testing::Not(explanation));
}

TEST_F(Compare, AFailureThatIsKnownOnOneNodeIsNewsOnTheOthers) {
  std::vector<CellSpec> cells;
  for (int node = 0; node < 12; ++node) {
    const std::string name = std::to_string(node);
    cells.push_back({.host = name, .device = {"GPU-" + name, "H100"}});
    cells.push_back({.driver = "new", .failures = 1, .host = name, .device = {"GPU-" + name, "H100"}});
  }
  const Runs runs{run_of(cells)};
  EXPECT_TRUE(compare(runs, {.expectations = {{.device = {"GPU-0"}}}}).has_finding());
  EXPECT_FALSE(compare(runs, {.expectations = {{.device = {"GPU-*"}}}}).has_finding());
}

TEST_F(Compare, AFleetOfLowerBoundsHasNoRatio) {
  std::vector<CellSpec> cells;
  for (int node = 0; node < 12; ++node) {
    cells.push_back({.host = std::to_string(node)});
    cells.push_back({.driver = "new", .throughput = 30, .host = std::to_string(node), .bounded = true});
  }
  const Comparison row = compare(Runs{run_of(cells)}, {}).comparisons.at(0);
  EXPECT_EQ(row.nodes, 12);
  EXPECT_EQ(row.ratio, std::nullopt);
}

TEST_F(Compare, ALowerBoundShowsOnlyThatItsSideIsHigher) {
  EXPECT_EQ(verdict({}, {.throughput = 50, .bounded = true}), Verdict::inconclusive);
  EXPECT_EQ(verdict({}, {.bounded = true}), Verdict::inconclusive);
  EXPECT_EQ(verdict({}, {.throughput = 200, .bounded = true}), Verdict::better);
  EXPECT_EQ(verdict({.bounded = true}, {.throughput = 50}), Verdict::worse);
  EXPECT_EQ(verdict({.bounded = true}, {.throughput = 200}), Verdict::inconclusive);
}

TEST_F(Compare, TheTrialsThatItAsksForSettleMostOpenCells) {
  int open = 0;
  int settled = 0;
  for (int repeat = 0; repeat < 100; ++repeat) {
    const auto row_at = [&](int trials) {
      return compare(Runs{run_of({{.trials = trials}, {.driver = "new", .trials = trials}}, 0.06)}, {})
          .comparisons[0];
    };
    const auto more = row_at(10).more_trials;
    if (!more || more > 100) continue;
    ++open;
    settled += row_at(10 + *more).verdict == Verdict::same ? 1 : 0;
  }
  EXPECT_GT(open, 10);
  EXPECT_GT(settled, open * 0.8);
}

TEST_F(Compare, AChangeMustStandOutFromTheNoiseBetweenRuns) {
  const auto against = [&](const std::vector<double>& speeds, const DeviceName& device = CellSpec{}.device) {
    Runs runs;
    for (const double speed : speeds)
      runs.push_back(run_of({{.throughput = speed, .trials = 4, .device = device}}, 0.003));
    return compare(runs, {}).comparisons[0].verdict;
  };
  EXPECT_EQ(against({100, 90}), Verdict::worse);
  EXPECT_EQ(against({100, 100}), Verdict::same);
  EXPECT_EQ(against({100, 90}, {"cpu", "EPYC"}), Verdict::inconclusive);
  EXPECT_EQ(against({100, 45}, {"cpu", "EPYC"}), Verdict::worse);
  // The runs themselves can show more noise than the kind of device suggests, or less.
  EXPECT_EQ(against({100, 106, 94, 103, 97, 88}), Verdict::inconclusive);
  EXPECT_EQ(against({100, 106, 94, 103, 97, 50}), Verdict::worse);
  EXPECT_EQ(against({100, 100, 100, 100, 100, 100, 88}, {"cpu", "EPYC"}), Verdict::worse);
}

TEST_F(Compare, EarlierRunsSetTheLevelFromTheLastStepForTheBetter) {
  const auto level_of = [&](const std::vector<double>& speeds) {
    Runs runs;
    for (const double speed : speeds) runs.push_back(run_of({{.throughput = speed}}));
    return compare(runs, {}).comparisons[0].baseline_runs;
  };
  EXPECT_THAT(level_of({1, 1, 1, 20, 20, 1}), testing::ElementsAre(3, 4));
  EXPECT_THAT(level_of({20, 20, 1, 20, 1}), testing::ElementsAre(0, 1, 3));
  EXPECT_THAT(level_of({100, 99, 98, 97, 96, 95, 94, 93}), testing::ElementsAre(0, 1, 2, 3, 4));
}

TEST(InterimAnalyses, SharesAddUpToTheErrorRate) {
  for (const int first : {1, 4, 5, 10, 12, 50}) {
    for (const auto more : {std::optional<MoreTrials>(), std::optional(MoreTrials::until_settled)}) {
      const Plan plan{.trials = first, .more_trials = more};
      double sum = 0;
      for (int trials = first; trials < 100'000; trials = trials_at_next_analysis(trials, plan))
        sum += interim_analysis_with(trials, plan).share;
      EXPECT_LE(sum, 1);
      EXPECT_GT(sum, 0.95);
    }
  }
}

TEST_F(Compare, ABaselinesFlakeIsNotNewInAnotherCellUnlessItIsMoreFrequent) {
  const auto worse = [&](int failures) {
    std::vector<CellSpec> cells{{.failures = 1, .processes = 0}, {.driver = "new", .processes = 0}};
    for (std::int64_t processes = 1; processes <= 20; ++processes) {
      cells.push_back({.processes = processes});
      cells.push_back({.driver = "new",
                       .failures = failures > 1 || processes == 1 ? failures : 0,
                       .processes = processes});
    }
    return compare(Runs{run_of(cells)}, {}).count(Verdict::worse);
  };
  EXPECT_EQ(worse(1), 0);
  EXPECT_EQ(worse(2), 20);
  EXPECT_EQ(worse(10), 20);
}

TEST_F(Compare, AGrossRiseInFailuresIsNotLostAmongManyCells) {
  const auto worse = [&](int before, int after) {
    std::vector<CellSpec> cells{{.failures = before, .processes = 0},
                                {.driver = "new", .failures = after, .processes = 0}};
    for (std::int64_t processes = 1; processes < 50; ++processes) {
      cells.push_back({.failures = processes == 1 ? 1 : 0, .processes = processes});
      cells.push_back({.driver = "new", .processes = processes});
    }
    return compare(Runs{run_of(cells)}, {}).count(Verdict::worse);
  };
  EXPECT_EQ(worse(2, 10), 1);
  EXPECT_EQ(worse(0, 8), 1);
  EXPECT_EQ(worse(2, 5), 0);
}

TEST_F(Compare, OneTrialAtItsLimitDoesNotHideAFall) {
  const auto with_bounded = [&](int count) {
    const CellSpec bounded{.driver = "new", .trials = count, .bounded = true};
    return compare(Runs{run_of({{}, {.driver = "new", .throughput = 10, .trials = 10 - count}, bounded})}, {})
        .comparisons[0];
  };
  EXPECT_EQ(with_bounded(1).verdict, Verdict::worse);
  EXPECT_EQ(with_bounded(6).reason, "only a lower bound was measured");
}

TEST_F(Compare, SaysWhatItCouldNotProve) {
  Runs runs;
  for (const double throughput : {100, 104, 96, 102, 98, 78})
    runs.push_back(run_of({{.throughput = throughput}}));
  const Analysis analysis = compare(runs, {.false_alarm_percent = 1e-4});
  EXPECT_TRUE(analysis.comparisons[0].probably_worse);
  EXPECT_THAT(analysis.comparisons[0].reason,
              testing::ContainsRegex("a drop of under [1-9][0-9]?% cannot be proven"));
  EXPECT_EQ(analysis.status(), Exit::undecided);
}

TEST_F(Compare, ACellThatIsMostlyUnsupportedNowIsAFinding) {
  const auto with_unsupported = [&](int count) {
    const CellSpec lost{.driver = "new", .trials = count, .otherwise = Outcome::unsupported};
    return compare(Runs{run_of({{}, {.driver = "new", .trials = 10 - count}, lost})}, {});
  };
  EXPECT_THAT(with_unsupported(9).findings, Contains(HasSubstr("in 9 of 10 trials")));
  EXPECT_THAT(with_unsupported(1).notes, Contains(HasSubstr("in 1 of 10 trials")));
}

TEST_F(Compare, ListsFirmwareClocksAndThrottling) {
  Runs runs{run_of({{.trials = 1}}), run_of({{.trials = 1}})};
  for (const std::size_t i : {0U, 1U}) {
    runs[i].manifest.sittings = {
        {.host = {"node1"},
         .drivers = {{.name = "old", .gpus = {{.id = "GPU-1", .vbios = std::to_string(i)}}}}}};
  }
  runs[0].trials[0].devices[0].telemetry = {{.clock_mhz = 1980}};
  runs[1].trials[0].devices[0].telemetry = {{.clock_mhz = 1400, .throttle_reasons = {{"power"}}}};
  EXPECT_THAT(compare(runs, {}).differences,
              testing::ElementsAre(EnvironmentDiff{"firmware", "0", "1"},
                                   EnvironmentDiff{"throttling", "none", "power"},
                                   EnvironmentDiff{"clock under load", "1980 MHz", "1400 MHz"}));
}

TEST_F(Compare, PointsOutWhatElseChanged) {
  std::vector runs{run_of({{.trials = 1}}), run_of({{.trials = 1}})};
  runs[0].trials[0].workload_library = "ImageMagick 6";
  runs[1].trials[0].workload_library = "ImageMagick 7";
  runs[0].trials[0].observed = {"shared", "It shares."};
  runs[1].trials[0].observed = {"exclusive", "It does not."};
  const auto notes = compare(runs, {}).notes;
  EXPECT_THAT(notes, Contains(HasSubstr("It was ImageMagick 6, and is now ImageMagick 7")));
  EXPECT_THAT(notes, Contains(HasSubstr("Before: It shares. Now: It does not.")));
}

TEST_F(Compare, SaysWhetherTheProgramOrItsCommandChanged) {
  const auto sentence = [&](const char* before, const char* after) {
    Runs runs{run_of({{.trials = 1}}), run_of({{.trials = 1}})};
    runs[0].trials[0].workload_library = before;
    runs[1].trials[0].workload_library = after;
    return compare(runs, {}).differences.at(0).sentence();
  };
  EXPECT_THAT(sentence("job 1, command a", "job 2, command a"), HasSubstr("Your program changed"));
  EXPECT_THAT(sentence("job 1, command a", "job 1, command b"), HasSubstr("Your program's arguments"));
  EXPECT_THAT(sentence("ImageMagick 6", "ImageMagick 7"), HasSubstr("A workload's library changed"));
}

TEST_F(Compare, BaselinesFromMoreHostsAreNoLoss) {
  EXPECT_FALSE(compare(Runs{run_of({{}}), run_of({{.host = "node2"}}), run_of({{}})}, {}).has_finding());
}

TEST_F(Compare, JudgesFailureRates) {
  EXPECT_EQ(verdict({}, {.failures = 1}, failure_rate_metric), Verdict::worse);
  EXPECT_EQ(verdict({.failures = 1}, {.failures = 2}, failure_rate_metric), Verdict::inconclusive);
  EXPECT_EQ(verdict({.failures = 1}, {.failures = 10}, failure_rate_metric), Verdict::worse);
  EXPECT_EQ(verdict({.failures = 10}, {}, failure_rate_metric), Verdict::better);
  EXPECT_EQ(verdict({.failures = 10}, {.failures = 10}, failure_rate_metric), Verdict::same);
}

TEST_F(Compare, PairsDevicesByIdBeforeModel) {
  const CellSpec fast{.throughput = 200, .device = {"GPU-2", "H100"}};
  const Analysis analysis = compare(Runs{run_of({{}, fast}), run_of({{}, fast})}, {.margin_percent = 15});
  EXPECT_EQ(analysis.count(Verdict::same), 4);
}

TEST_F(Compare, PairsAnotherCardOfTheModelAndSaysSo) {
  const Analysis analysis = compare(
      Runs{run_of({{}}), run_of({{.driver = "renamed", .host = "node2", .device = {"GPU-2", "H100"}}})},
      {.margin_percent = 15});
  EXPECT_EQ(analysis.count(Verdict::same), 2);
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("Paired by model")));
  EXPECT_THAT(compare(Runs{run_of({{}}), run_of({{.device = {"GPU-2", "H200"}}})}, {}).comparisons,
              IsEmpty());
}

TEST_F(Compare, PairsACardThatItsNewDriverNamesDifferently) {
  const Analysis analysis =
      compare(Runs{run_of({{.device = {"0000:03:00.0", "Intel(R) Graphics [0x56a0]"}}}),
                   run_of({{.device = {"0000:03:00.0", "Intel(R) Arc(TM) A770 Graphics"}}})},
              {.margin_percent = 15});
  EXPECT_EQ(analysis.count(Verdict::same), 2);
  EXPECT_EQ(analysis.status(), Exit::ok);
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("device model")));
  EXPECT_THAT(compare(Runs{run_of({{.device = {"cpu", "Xeon"}}}), run_of({{.device = {"cpu", "EPYC"}}})}, {})
                  .comparisons,
              IsEmpty());
}

TEST_F(Compare, PairsACardThatWasStoredUnderItsDriversNameAndAPositionalId) {
  Runs runs{run_of({{.device = {"gpu", "gfx90a"}}}),
            run_of({{.device = {"0000:03:00.0", "AMD Instinct MI210"}}})};
  const Device card{"0000:03:00.0", "AMD Instinct MI210", "gfx90a:sramecc+:xnack-", "gpu"};
  runs[1].manifest.sittings = {{.host = {"node1"}, .drivers = {{.name = "old", .devices = {card}}}}};
  EXPECT_EQ(compare(runs, {}).status(), Exit::ok);
}

TEST_F(Compare, WhatDisappearedIsAFinding) {
  for (const CellSpec& lost :
       {CellSpec{.processes = 2}, CellSpec{.driver = "other"}, CellSpec{.device = {"GPU-2", "H100"}}}) {
    EXPECT_THAT(compare(Runs{run_of({{}, lost}), run_of({{}})}, {}).findings,
                Contains(HasSubstr("no trials of")));
  }
  EXPECT_TRUE(compare(Runs{run_of({{}}), run_of({{.otherwise = Outcome::unsupported}})}, {}).has_finding());
}

}  // namespace
}  // namespace clrig
