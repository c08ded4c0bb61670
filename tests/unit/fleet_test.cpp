#include "harness/analysis/fleet/fleet.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig::fleet {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// One cell of a node.
struct DeviceSpec {
  double speed = 100;
  int trials = 5;
  int failures = 0;
  std::string driver = "old";
  std::string version = "1";
  std::int64_t processes = 1;
  DeviceName device{"gpu", "H100"};
  Outcome otherwise = Outcome::pass;
  std::string metric = "throughput";
  bool bounded = false;
  int workload_version = 1;
  Outcome failure = Outcome::crash;
  std::optional<std::string> program;
  std::optional<std::string> images;
  Metrics others;
};

class Fleet : public testing::Test {
 protected:
  clrig::Run& made() { return run_; }

  // On nodes "n<first>" and on.
  void add(int first, int nodes, const DeviceSpec& made = {}) {
    add_once(run_.manifest.plan.drivers, made.driver);
    for (int node = first; node < first + nodes; ++node) {
      for (int i = 0; i < made.trials; ++i) {
        Trial trial{.scenario = "contention",
                    .axes = {{"processes", made.processes}},
                    .host = "n" + std::to_string(node),
                    .workload_version = made.workload_version,
                    .workload_library = made.program,
                    .images_digest = made.images,
                    .driver = {made.driver, made.version},
                    .device = made.device,
                    .devices = {{made.device}},
                    .outcome = i < made.failures ? made.failure : made.otherwise};
        if (made.bounded) trial.lower_bounds = {made.metric};
        if (trial.outcome == Outcome::pass) {
          for (const auto& [name, value] : made.others) trial.metrics[name] = value * (1 + (0.001 * i));
          trial.metrics[made.metric] = made.speed * std::lognormal_distribution(0.0, 0.02)(random_);
        } else {
          trial.failure = {.message = "why", .signature = std::string(name_of(trial.outcome)) + ":work"};
        }
        run_.trials.push_back(std::move(trial));
      }
    }
  }

  Sitting& sit(const std::string& host, std::size_t devices) {
    const DriverRecord driver{.name = "old",
                              .outcome = Outcome::pass,
                              .devices = std::vector<Device>(devices, {.id = "gpu", .model = "H100"})};
    return run_.manifest.sittings.emplace_back(
        Sitting{.host = {.name = host, .cores = 16}, .drivers = {driver}});
  }

  FleetReport view(const CompareOptions& options = {}) { return analyse_fleet({&run_, 1}, options); }
  Analysis compared() { return compare({&run_, 1}, {}); }

  // "n1 slower", for each finding.
  std::vector<std::string> findings(const CompareOptions& options = {}) {
    std::vector<std::string> all;
    for (const Outlier& named : view(options).named) {
      for (const FleetFinding& finding : named.findings)
        all.push_back(named.host + ' ' + std::string(name_of(finding.kind)));
    }
    return all;
  }

  clrig::Run take() { return std::exchange(run_, {.manifest = {.metrics = run_.manifest.metrics}}); }

 private:
  clrig::Run run_{.manifest = {.metrics = {{"throughput", "", Better::higher, "", true},
                                           {"latency_p99_ms", "ms", Better::lower, "", true}}}};
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): repeatable
};

TEST_F(Fleet, NamesOneOfThreeAndSaysByHowMuchWhereAndWhatElseDiffers) {
  add(0, 2, {.trials = 3});
  add(2, 1, {.speed = 50, .trials = 3});
  for (const char* host : {"n0", "n1"}) sit(host, 1);
  sit("n2", 1).host.cores = 8;
  const auto named = view().named;
  ASSERT_EQ(named.size(), 1);
  const FleetFinding& finding = named[0].findings.at(0);
  EXPECT_EQ(named[0].title(), "n2 gpu (H100)");
  EXPECT_NEAR(finding.speed.value_or(0), 0.5, 0.03);
  EXPECT_EQ(finding.peers, 2);
  EXPECT_NEAR(finding.cases.at(0).peer_value, 100, 3);
  EXPECT_EQ(named[0].differences.at(0).what, "cores");
  EXPECT_EQ(named[0].differences.at(0).here, "8");
  EXPECT_THAT(findings({.margin_percent = 60}), IsEmpty());
}

TEST_F(Fleet, SlowNodesDoNotHideEachOther) {
  add(0, 1);
  add(1, 1, {.speed = 50});
  add(2, 1, {.speed = 20});
  EXPECT_THAT(findings(), ElementsAre("n2 slower", "n1 slower"));
  take();
  add(0, 40);
  add(40, 60, {.speed = 70});
  EXPECT_EQ(findings().size(), 60);
}

TEST_F(Fleet, OneFastNodeNamesNoOtherAndClearsNone) {
  add(0, 20);
  add(20, 1, {.speed = 300});
  EXPECT_EQ(view().verdict, FleetVerdict::cannot_tell);
  EXPECT_THAT(view().cannot_tell.at(0).reason, HasSubstr("n20 gpu"));
}

TEST_F(Fleet, KnowsWhichWayIsWorseAndWhatALowerBoundShows) {
  add(0, 10, {.metric = "latency_p99_ms"});
  add(10, 1, {.speed = 50, .metric = "latency_p99_ms"});
  add(11, 1, {.speed = 200, .metric = "latency_p99_ms"});
  add(0, 10, {.processes = 2, .bounded = true});
  add(10, 1, {.speed = 50, .processes = 2, .bounded = true});
  add(11, 1, {.speed = 40, .processes = 2});
  EXPECT_THAT(findings(), ElementsAre("n11 slower", "n11 slower"));
}

TEST_F(Fleet, NamesADeviceThatIsSlowInOneCaseOfMany) {
  for (std::int64_t processes = 1; processes <= 6; ++processes) {
    add(0, 10, {.processes = processes});
    add(10, 1, {.speed = processes == 4 ? 60.0 : 100, .processes = processes});
  }
  ASSERT_THAT(findings(), ElementsAre("n10 slower"));
  EXPECT_THAT(view().named[0].findings[0].text, testing::ContainsRegex("1 of 6 cases.*processes=4"));
}

TEST_F(Fleet, OtherModelsDriversCasesAndWorkloadVersionsAreNoPeers) {
  add(0, 5);
  add(5, 1, {.speed = 10, .device = {"gpu", "T4"}});
  add(6, 1, {.speed = 10, .driver = "other"});
  add(7, 1);
  add(7, 1, {.speed = 10, .processes = 9});
  add(8, 1, {.speed = 10, .workload_version = 2});
  const FleetReport seen = view();
  EXPECT_EQ(seen.verdict, FleetVerdict::cannot_tell);
  EXPECT_THAT(seen.cannot_tell.at(0).places, ElementsAre("n5 gpu", "n6 gpu", "n7 gpu"));
  EXPECT_THAT(seen.cannot_tell.at(1).places, ElementsAre("n8 gpu"));
  EXPECT_THAT(seen.cannot_tell.at(0).reason, HasSubstr("--each-node"));
}

TEST_F(Fleet, TooFewTrialsOrMissingResultsAreNoPass) {
  add(0, 5, {.trials = 1});
  EXPECT_THAT(view().cannot_tell.at(0).reason, HasSubstr("too few trials"));
  add(0, 5);
  EXPECT_EQ(view().verdict, FleetVerdict::alike);
  made().manifest.outstanding = {"job 7 was lost"};
  EXPECT_EQ(view().verdict, FleetVerdict::incomplete);
}

TEST_F(Fleet, NamesThoseThatFailMoreUnlessItIsKnown) {
  add(0, 1, {.trials = 3});
  add(1, 2, {.trials = 3, .failures = 3});
  EXPECT_THAT(findings(), ElementsAre("n1 fails", "n2 fails"));
  EXPECT_THAT(findings({.expectations = {{.signature = {"crash:*"}}}}), IsEmpty());
  take();
  add(0, 50, {.trials = 30, .failures = 1});
  add(50, 1, {.trials = 30, .failures = 3});
  add(51, 1, {.trials = 30, .failures = 20});
  EXPECT_THAT(findings(), ElementsAre("n51 fails"));
  EXPECT_THAT(view().notes, ElementsAre(HasSubstr("crash:work occurred in 53 of 1530 trials")));
}

TEST_F(Fleet, ADeviceThatFailsWithoutProofIsNotCleared) {
  // Alone with its signature, and far ahead of a peer that has it too.
  for (const auto& [failures, elsewhere] : {std::pair(2, 0), {7, 1}}) {
    add(0, 1, {.trials = 10});
    add(1, 1, {.trials = 10, .failures = elsewhere});
    add(2, 1, {.trials = 10, .failures = failures});
    EXPECT_EQ(view().verdict, FleetVerdict::cannot_tell);
    EXPECT_THAT(view().cannot_tell.back().places, ElementsAre("n2 gpu"));
    take();
  }
  add(0, 2, {.trials = 10});
  add(2, 1, {.trials = 10, .failures = 1});
  EXPECT_EQ(view().verdict, FleetVerdict::alike);
}

TEST_F(Fleet, AFailureOnEveryNodeIsNotClearedUnlessItIsKnown) {
  for (const Outcome failure : {Outcome::wrong_result, Outcome::crash}) {
    for (const int failures : {2, 5, 10}) {
      add(0, 6, {.trials = 10});
      add(0, 6, {.trials = 10, .failures = failures, .processes = 2, .failure = failure});
      EXPECT_EQ(view().verdict, failure == Outcome::crash ? FleetVerdict::cannot_tell : FleetVerdict::named);
      EXPECT_EQ(view({.expectations = {{.signature = {"*:work"}}}}).verdict, FleetVerdict::alike);
      take();
    }
  }
}

TEST_F(Fleet, OneWrongResultNamesItsNodeInATrialOrOutside) {
  add(0, 5);
  add(5, 1, {.failures = 1, .failure = Outcome::wrong_result});
  EXPECT_THAT(findings(), ElementsAre("n5 wrong-result"));
  EXPECT_EQ(view().summary, "1 of 6 nodes gave wrong results: n5.");
  take();
  add(0, 3);
  for (const char* host : {"n0", "n1", "n2"}) {
    sit(host, 1).incidents.push_back({.scenario = warm_up_scenario,
                                      .host = host,
                                      .driver = {"old"},
                                      .outcome = Outcome::wrong_result,
                                      .failure = Failure{.signature = "wrong-result"}});
  }
  EXPECT_THAT(findings(), ElementsAre("n0 wrong-result", "n1 wrong-result", "n2 wrong-result"));
}

TEST_F(Fleet, OtherProgramsOrImagesAreNoPeersAndNoPass) {
  for (const DeviceSpec& other : {DeviceSpec{.speed = 14, .program = "job 2", .images = "a"},
                                  DeviceSpec{.speed = 14, .program = "job 1", .images = "b"}}) {
    for (const int nodes : {1, 3}) {
      add(0, 5, {.program = "job 1", .images = "a"});
      add(5, nodes, other);
      EXPECT_EQ(view().verdict, FleetVerdict::cannot_tell);
      EXPECT_EQ(view().cannot_tell.at(0).places.size(), nodes);
      EXPECT_THAT(view().cannot_tell.at(0).reason,
                  HasSubstr(other.images == "a" ? "another program" : "other images"));
      take();
    }
  }
  add(0, 5, {.images = "a"});
  add(5, 1, {.speed = 14});
  EXPECT_THAT(findings(), ElementsAre("n5 slower"));
}

TEST_F(Fleet, ACaseOrNodeThatWasNotTestedIsAGap) {
  const auto only_gap = [&] {
    const FleetReport seen = view();
    take();
    return seen.verdict == FleetVerdict::incomplete && seen.gaps.size() == 1 ? seen.gaps[0] : seen.summary;
  };
  add(0, 6);
  add(0, 5, {.processes = 2});
  EXPECT_THAT(only_gap(), HasSubstr("n5 gpu, since it has no trial of contention processes=2"));
  add(0, 6);
  add(0, 6, {.processes = 2, .otherwise = Outcome::unsupported});
  EXPECT_THAT(only_gap(), HasSubstr("contention processes=2 could not run"));
  add(0, 6);
  made().manifest.untested_nodes["n6"] = "it was down";
  EXPECT_THAT(only_gap(), HasSubstr("n6, since it was down"));
  add(0, 4, {.driver = "pocl", .device = {"cpu", "Xeon"}});
  add(0, 3);
  for (const char* host : {"n0", "n1", "n2"}) sit(host, 1);
  sit("n3", 0).drivers.clear();
  EXPECT_THAT(only_gap(), HasSubstr("n3, since it lists no GPU"));
}

TEST_F(Fleet, ADeviceThatLooksFarSlowerInOneCaseIsNotCleared) {
  for (const int trials : {1, 3}) {
    for (std::int64_t processes = 1; processes <= 6; ++processes) {
      add(0, 2, {.trials = trials, .processes = processes});
      add(2, 1, {.speed = processes == 4 ? 65.0 : 100, .trials = trials, .processes = processes});
    }
    EXPECT_THAT(view().cannot_tell.at(0).places, ElementsAre("n2 gpu"));
    take();
  }
}

TEST_F(Fleet, StartUpAndMemoryAreJudgedAtTheirTolerances) {
  made().manifest.metrics.push_back({"startup_s", "s", Better::lower, "", true, Tolerance{50, 0.25}});
  made().manifest.metrics.push_back({"host_memory_mib", "MiB", Better::lower, "", true, Tolerance{25, 32}});
  add(0, 8, {.trials = 10, .others = {{"startup_s", 0.05}, {"host_memory_mib", 200}}});
  add(8, 1, {.trials = 10, .others = {{"startup_s", 0.25}, {"host_memory_mib", 245}}});
  EXPECT_EQ(view().verdict, FleetVerdict::alike);
  EXPECT_EQ(view().groups.size(), 1);
  add(9, 1, {.trials = 10, .others = {{"startup_s", 1}, {"host_memory_mib", 800}}});
  EXPECT_THAT(findings(), ElementsAre("n9 slower", "n9 slower"));
  EXPECT_EQ(view().groups.size(), 3);
}

TEST_F(Fleet, ADeviceThatAnUpgradeRenamedStaysAmongItsPeers) {
  add(0, 6, {.trials = 1});
  add(0, 5);
  add(5, 1, {.speed = 50, .version = "2", .device = {"gpu", "0x56a0"}});
  EXPECT_THAT(findings(), Contains("n5 slower"));
}

TEST_F(Fleet, ACaseThatHalfCannotRunClearsNoneOfThem) {
  add(0, 6);
  add(0, 3, {.processes = 2});
  add(3, 3, {.processes = 2, .otherwise = Outcome::unsupported});
  EXPECT_EQ(view().verdict, FleetVerdict::incomplete);
  EXPECT_THAT(view().gaps, ElementsAre(HasSubstr("n3 gpu, n4 gpu")));
}

TEST_F(Fleet, AThroughputOfNothingIsNotClearedByOtherCases) {
  add(0, 6);
  add(0, 5, {.processes = 2});
  add(5, 1, {.speed = 0, .processes = 2});
  EXPECT_THAT(view().cannot_tell.at(0).places, ElementsAre("n5 gpu"));
}

TEST_F(Fleet, AFleetThatAlwaysFailsIsNotCleared) {
  add(0, 5, {.failures = 5});
  EXPECT_EQ(view().verdict, FleetVerdict::cannot_tell);
}

TEST_F(Fleet, NamesWhatIsMissingOrOddOnANode) {
  add(0, 5);
  for (const char* host : {"n0", "n1", "n2", "n5", "n7"}) sit(host, 2);
  sit("n3", 1);
  sit("n4", 2).incidents.push_back({.scenario = health_scenario,
                                    .host = "n4",
                                    .driver = {"old"},
                                    .outcome = Outcome::hang,
                                    .failure = Failure{.signature = "hang"}});
  add(5, 1, {.version = "2"});
  sit("n6", 0);
  add(7, 1, {.otherwise = Outcome::unsupported});
  add(0, 2, {.processes = 2});
  add(2, 1, {.processes = 2, .otherwise = Outcome::unsupported});
  EXPECT_THAT(findings(), ElementsAre("n2 cannot-run", "n3 fewer-devices", "n4 incident", "n6 cannot-run",
                                      "n7 cannot-run", "n5 version"));
}

TEST_F(Fleet, CompareNamesTheHostWhereThereAreAFew) {
  add(0, 3, {.trials = 10});
  add(0, 2, {.trials = 10, .driver = "new"});
  add(2, 1, {.speed = 80, .trials = 10, .driver = "new"});
  const auto rows = compared().comparisons;
  ASSERT_EQ(std::ranges::count(rows, Verdict::worse, &Comparison::verdict), 1);
  EXPECT_EQ(std::ranges::find(rows, Verdict::worse, &Comparison::verdict)->title(),
            "contention processes=1 on gpu at n2");
}

TEST_F(Fleet, CompareTakesEachNodesRatioAsOneObservation) {
  for (const auto& [speed, verdict] :
       {std::pair(80.0, Verdict::worse), {99.0, Verdict::same}, {120.0, Verdict::better}}) {
    add(0, 200, {.trials = 3});
    add(0, 200, {.speed = speed, .trials = 3, .driver = "new"});
    const auto rows = compared().comparisons;
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows[0].verdict, verdict);
    EXPECT_NEAR(rows[0].ratio.value_or(0), speed / 100, 0.01);
    EXPECT_EQ(rows[0].title(), "contention processes=1 on H100 in 200 nodes");
    take();
  }
}

TEST_F(Fleet, CompareDoesNotLetTheTypicalNodeHideTheRest) {
  add(0, 100, {.trials = 10});
  add(0, 95, {.trials = 10, .driver = "new"});
  add(95, 3, {.speed = 50, .trials = 10, .driver = "new"});
  add(98, 1, {.trials = 10, .failures = 10, .driver = "new"});
  add(99, 1, {.trials = 10, .driver = "new", .otherwise = Outcome::unsupported});
  const Analysis analysis = compared();
  EXPECT_EQ(analysis.comparisons.at(0).verdict, Verdict::worse);
  EXPECT_THAT(analysis.comparisons.at(0).reason, HasSubstr("n95, n96, n97"));
  EXPECT_THAT(analysis.findings, ElementsAre("new fails contention processes=1 on n98, unlike old",
                                             "new could not run contention processes=1 on n99, unlike old"));
}

TEST_F(Fleet, CompareNeverCallsAFleetTheSameIfOneNodeFellFar) {
  for (const auto& [speed, verdict] :
       {std::pair(10.0, Verdict::worse), {70.0, Verdict::inconclusive}, {0.0, Verdict::inconclusive}}) {
    add(0, 20);
    add(0, 19, {.driver = "new"});
    add(19, 1, {.speed = speed, .driver = "new"});
    const Comparison row = compared().comparisons.at(0);
    EXPECT_EQ(row.verdict, verdict) << speed;
    EXPECT_THAT(row.reason, testing::EndsWith(" n19"));
    take();
  }
}

TEST_F(Fleet, CompareJudgesTheOtherNodesIfOneHasAZero) {
  add(0, 19);
  add(19, 1, {.speed = 0});
  add(0, 20, {.speed = 50, .driver = "new"});
  EXPECT_EQ(compared().comparisons.at(0).verdict, Verdict::worse);
}

TEST_F(Fleet, CompareFindsANodeThatBrokeThoughItOnceFailedBefore) {
  add(0, 98, {.trials = 10});
  add(0, 98, {.trials = 10, .driver = "new"});
  add(98, 1, {.trials = 10, .failures = 6});
  add(98, 1, {.trials = 10, .failures = 9, .driver = "new"});
  add(99, 1, {.trials = 10, .failures = 1});
  add(99, 1, {.trials = 10, .failures = 10, .driver = "new"});
  EXPECT_THAT(compared().findings, ElementsAre("new fails contention processes=1 on n99, unlike old"));
}

TEST_F(Fleet, CompareDoesNotLetDeadNodesExcuseAnother) {
  add(0, 8);
  add(0, 7, {.driver = "new"});
  add(7, 1, {.failures = 5, .driver = "new"});
  for (const char* driver : {"old", "new"}) add(8, 2, {.failures = 5, .driver = driver});
  EXPECT_THAT(compared().findings, ElementsAre("new fails contention processes=1 on n7, unlike old"));
}

TEST_F(Fleet, CompareFindsANodeThatMostlyCannotRun) {
  add(0, 10);
  add(0, 9, {.driver = "new"});
  add(9, 1, {.trials = 1, .driver = "new"});
  add(9, 1, {.trials = 4, .driver = "new", .otherwise = Outcome::unsupported});
  EXPECT_THAT(compared().findings, ElementsAre(HasSubstr("could not run contention processes=1 on n9")));
}

TEST_F(Fleet, CompareDoesNotLetANewNodeStandInForOneThatLostItsDevice) {
  std::vector<clrig::Run> runs;
  add(0, 12);
  runs.push_back(take());
  add(2, 11);
  sit("n1", 0);
  runs.push_back(take());
  const Analysis analysis = compare(runs, {});
  EXPECT_THAT(analysis.findings, ElementsAre(HasSubstr("at n1 ")));
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("11 H100 devices against the baseline's 12")));
}

TEST_F(Fleet, CompareTakesOtherNodesOfTheModelButMissesThoseThatAreLost) {
  std::vector<clrig::Run> runs;
  add(0, 30);
  runs.push_back(take());
  add(100, 20, {.speed = 80});
  runs.push_back(take());
  const Analysis analysis = compare(runs, {});
  EXPECT_EQ(analysis.comparisons.at(0).verdict, Verdict::worse);
  EXPECT_EQ(analysis.comparisons.at(0).nodes, 20);
  EXPECT_THAT(analysis.findings, IsEmpty());
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("Paired by model")).Times(1));
  add(0, 29);
  runs.back() = take();
  EXPECT_THAT(compare(runs, {}).findings, ElementsAre(HasSubstr("at n29")));
}

TEST_F(Fleet, CompareAllowsForNoiseThatFallsOnAWholeRun) {
  std::vector<clrig::Run> runs;
  for (const double speed : {100, 90, 110, 95, 105, 90}) {
    add(0, 10, {.speed = speed});
    runs.push_back(take());
  }
  EXPECT_EQ(compare(runs, {}).comparisons.at(0).verdict, Verdict::inconclusive);
  add(0, 10, {.speed = 30});
  runs.back() = take();
  EXPECT_EQ(compare(runs, {}).comparisons.at(0).verdict, Verdict::worse);
}

// The references are SciPy's: hypergeom.sf, binom.sf, and ttest_1samp where nothing is trimmed.
TEST(FleetStatistics, AgreeWithReferences) {
  EXPECT_NEAR(p_of_no_higher_rate({9, 200}, {300, 20000}), 0.0037738866, 1e-8);
  EXPECT_NEAR(p_of_no_higher_rate({900, 10000}, {3000, 10000}), 1, 1e-9);
  EXPECT_NEAR(p_of_at_least({5, 1000}, 0.001), 0.0036368780, 1e-8);
  EXPECT_NEAR(typical_shift({0.1, 0.2, 0.4, 0.3}, 0.9).p, 0.0304662917, 1e-8);
  EXPECT_NEAR(p_of_so_few_wins(0, 3, 6), 1.0 / 84, 1e-12);
  // There are 28,186 ways for three values to win at most 97 pairs.
  const double exact = 28186 / (1003.0 * 1002 * 1001 / 6);
  EXPECT_GE(p_of_so_few_wins(97, 3, 1000), exact);
  EXPECT_LE(p_of_so_few_wins(97, 3, 1000), 1.1 * exact);
}

}  // namespace
}  // namespace clrig::fleet
