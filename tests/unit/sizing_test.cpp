#include "harness/analysis/sizing/sizing.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "harness/analysis/sizing/sentences.hpp"
#include "harness/stats/queueing.hpp"
#include "harness/util/errors.hpp"

namespace clrig::sizing {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Optional;
using testing::ThrowsMessage;

// One cell. A step is two images, so that a mix-up of the units shows.
struct SweepSpec {
  int processes = 1;
  // Steps a second, in each trial.
  std::vector<double> steps{50, 50, 50};
  std::string host = "a";
  std::string model = "H100";
  std::string version = "580";
  Axes axes;
  Metrics metrics;
  double gpu_percent = 95;
  bool emulated = false;
};

class Size : public testing::Test {
 protected:
  Size() {
    runs[0].manifest.metrics = {{"image_rate", "images/s"}};
    runs[0].manifest.rate_metrics = {{"resize", "image_rate"}};
    for (const char* host : {"a", "b"})
      runs[0].manifest.sittings.push_back({.host = {.name = host, .cpu = "EPYC", .cores = 16}});
  }

  // Returns its last trial.
  Trial& add(const SweepSpec& made) {
    for (const double steps : made.steps) {
      const double step_ms = 1e3 * made.processes / steps;
      Trial trial{.scenario = "contention",
                  .axes = made.axes,
                  .host = made.host,
                  .workload_version = 1,
                  .driver = {"nvidia", made.version},
                  .device = {"GPU-1", made.model},
                  .outcome = Outcome::pass,
                  .emulated = made.emulated,
                  .metrics = made.metrics};
      trial.axes.insert({{"workload", "resize"}, {"processes", made.processes}, {"seconds", 2}});
      trial.metrics.insert({{"throughput", steps},
                            {"image_rate", 2 * steps},
                            {"latency_p99_ms", step_ms},
                            {"latency_max_ms", step_ms},
                            {"cpu_share", 1}});
      trial.devices = {{trial.device, trial.metrics, Telemetry{{.utilization_percent = made.gpu_percent}}}};
      runs[0].trials.push_back(trial);
    }
    return runs[0].trials.back();
  }

  // 100, 200 and 160 images a second.
  void add_sweep() {
    add({});
    add({.processes = 4, .steps = {100, 100, 100}});
    add({.processes = 8, .steps = {80, 80, 80}});
  }

  Trial& add_paced(int rate, double p99_ms, double arrivals = 1000, const char* host = "a") {
    return add({.steps = {static_cast<double>(rate)},
                .host = host,
                .axes = {{"rate", rate}},
                .metrics = {{"latency_p99_ms", p99_ms}, {"arrivals", arrivals}}});
  }

  // Latencies with an exponential tail, of which `design_effect` come together.
  Trial& add_tail(int rate, double p99_ms, double arrivals, double design_effect) {
    Trial& trial = add_paced(rate, p99_ms, arrivals);
    trial.metrics["independent_arrivals"] = arrivals / design_effect;
    for (const double percent : recorded_percentiles)
      trial.devices[0].latency_percentiles.push_back(
          {percent, p99_ms * std::log(std::max(1 - (percent / 100), 1 / arrivals)) / std::log(0.01)});
    return trial;
  }

  Trial& add_ceiling(double processes) {
    Trial& trial = add({.steps = {1}, .axes = {{"limit", 256}}, .metrics = {{"max_processes", processes}}});
    trial.scenario = "ceiling";
    return trial;
  }

  static void fail(Trial& trial, Outcome outcome, std::optional<std::string> check = {}) {
    trial.outcome = outcome;
    trial.metrics.clear();
    trial.failure = {.check = std::move(check), .signature = "the-signature"};
  }

  [[nodiscard]] Sizing size(const SizingRequest& question) const { return size_fleet(runs, question); }
  [[nodiscard]] Option best(const SizingRequest& question) const { return size(question).options.at(0); }

  std::vector<clrig::Run> runs{1};
};

TEST_F(Size, TakesTheBestCountWithHeadroomAndSpares) {
  add_sweep();
  const Option option = best({.demand = 1600, .spares = 2});
  EXPECT_EQ(option.fit.processes, 4);
  EXPECT_EQ(option.fit.devices_serving, 10);
  EXPECT_EQ(option.devices_needed, 12);
  EXPECT_THAT(option.confirm_command, HasSubstr("--set processes=4 --set rate=80 --set seconds=13"));
  EXPECT_EQ(best({.demand = 1601}).devices_needed, 11);
  EXPECT_EQ(best({.demand = 1601, .headroom_percent = 0}).devices_needed, 9);
  EXPECT_EQ(best({.demand = 1}).fit.processes, 1);
}

TEST_F(Size, ScatterAndALoneTrialCostCapacity) {
  add({.steps = {40, 50, 62.5}});
  add({.processes = 2, .steps = {50}});
  const auto counts = best({.demand = 1}).counts;
  EXPECT_NEAR(counts[0].capacity.value_or(0), 100 * std::exp(-2.92 * std::log(1.25) / std::sqrt(3)), 0.01);
  EXPECT_NEAR(counts[1].capacity.value_or(0), 85, 1e-9);
}

TEST_F(Size, ALatencyLimitAddsJustEnoughDevices) {
  add({});
  const Fit fit = best({.demand = 1600, .p99_ms = 100}).fit;
  const auto devices = static_cast<double>(fit.devices_serving.value_or(0));
  EXPECT_GT(devices, 20);
  EXPECT_LE(fit.predicted_p99_ms.value_or(HUGE_VAL), 100);
  EXPECT_GT(predicted_p99_ms({{1, 50, 20}}, 800 / (devices - 1)), 100);
}

TEST_F(Size, AnImpossibleDemandGetsAnExplanation) {
  EXPECT_THAT(size({.demand = 1}).explanation, Optional(HasSubstr("no sweep")));
  add_sweep();
  EXPECT_THAT(size({.demand = 1, .p99_ms = 19}).options, IsEmpty());
  EXPECT_THAT(size({.demand = 1, .p99_ms = 19}).explanation,
              Optional(HasSubstr("a step itself takes up to 20.00")));
  EXPECT_THAT(
      size({.demand = 1, .p99_ms = 25}).explanation,
      Optional(testing::AllOf(HasSubstr("with processes=1"), HasSubstr("unless a paced run shows it"))));
  EXPECT_THAT(size({.demand = 1e15}).explanation, Optional(HasSubstr("billion")));
}

TEST_F(Size, OneFailureRulesOutItsCountAndAllAbove) {
  add_sweep();
  fail(add({.processes = 4, .steps = {1}, .axes = {{"rate", 5}}}), Outcome::crash);
  const Option option = best({.demand = 1600});
  EXPECT_EQ(option.fit.processes, 1);
  EXPECT_EQ(option.counts[2].rejected, "it fails with fewer processes (4): the-signature");
  EXPECT_THAT(option.warnings, Contains(HasSubstr("processes=4, 1 trial failed (the-signature)")));
}

TEST_F(Size, AWrongResultRejectsTheWholeOptionUnlessItIsKnown) {
  for (const int processes : {1, 8}) {
    runs[0].trials.clear();
    add_sweep();
    fail(add({.processes = processes, .steps = {1}}), Outcome::wrong_result);
    EXPECT_THAT(size({.demand = 1600}).explanation, Optional(HasSubstr("gave a wrong result")));
    EXPECT_THAT(size({.demand = 1600, .where = {{"processes", "4"}}}).options, IsEmpty());
    add({.steps = {10, 10}, .version = "590"});
    EXPECT_EQ(best({.demand = 1600}).setup.driver_version, "590");
    EXPECT_EQ(best({.demand = 1600, .expectations = {{.signature = {"the-*"}}}}).setup.driver_version, "580");
  }
}

TEST_F(Size, AWrongResultInACeilingRejectsTheOptionButNotTheProcessorsCode) {
  add_sweep();
  add({.steps = {10, 10}, .axes = {{"accelerate", false}}});
  Trial& ceiling = add_ceiling(0);
  fail(ceiling, Outcome::wrong_result);
  ceiling.processes.assign(9, {.role = "worker", .outcome = Outcome::pass});
  const auto options = size({.demand = 1600}).options;
  ASSERT_EQ(options.size(), 1);
  EXPECT_TRUE(options[0].setup.cpu_only);
}

TEST_F(Size, OtherImagesOrAnotherProgramAreRefused) {
  add({}).images_digest = "aa";
  add({.processes = 2}).images_digest = "bb";
  EXPECT_THAT([&] { return size({.demand = 1}); }, ThrowsMessage<UsageError>(HasSubstr("other images")));
  runs[0].trials.clear();
  const Axes axes{{"workload", "command"}, {"command", "md"}};
  runs[0].manifest.plan.cases = {{"contention", axes, Command{.run = {"./md"}}}};
  add({.axes = axes}).workload_library = "md 1";
  add({.host = "b", .axes = axes}).workload_library = "md 2";
  EXPECT_THAT([&] { return size({.demand = 1}); }, ThrowsMessage<UsageError>(HasSubstr("another program")));
}

TEST_F(Size, StaysWithinTheLowestRealCeiling) {
  add_sweep();
  EXPECT_THAT(best({.demand = 1600}).warnings, Contains(HasSubstr("No ceiling was measured")));
  add_ceiling(2).lower_bounds = {"max_processes"};
  add_ceiling(4);
  EXPECT_EQ(best({.demand = 1600}).fit.processes, 4);
  Trial& too_low = add_ceiling(0);
  fail(too_low, Outcome::violation, "ceiling-too-low");
  too_low.processes.assign(3, {.role = "worker", .outcome = Outcome::pass});
  EXPECT_EQ(best({.demand = 1600}).counts[1].rejected, "it is above the measured ceiling of 3");
}

TEST_F(Size, ASlowHostIsNotHiddenEvenByACountThatItDidNotRun) {
  add_sweep();
  add({.steps = {25, 25, 25}, .host = "b"});
  const Option option = best({.demand = 1600});
  EXPECT_EQ(option.devices_needed, 40);
  EXPECT_EQ(option.confirm_host, "b");
  EXPECT_THAT(option.warnings, Contains(HasSubstr("GPU-1 on b (50%")));
  EXPECT_EQ(best({.demand = 1600, .where = {{"host", "b", false}}}).devices_needed, 10);

  add_paced(20, 50);
  EXPECT_EQ(best({.demand = 1600}).fit.basis, FitBasis::predicted);
  add_paced(20, 50, 1000, "b");
  EXPECT_EQ(best({.demand = 1600}).fit.basis, FitBasis::confirmed);
}

TEST_F(Size, DevicesLoadedTogetherCountAsTheSlowestOfThem) {
  add({});
  for (int i = 0; i < 3; ++i) {
    Trial& trial = add({.processes = 2, .steps = {50}, .axes = {{"placement", "spread"}}});
    trial.devices.push_back({{"GPU-2", "H100"}, trial.metrics});
    trial.devices[1].metrics["throughput"] = 25;
    trial.devices[1].metrics["image_rate"] = 50;
  }
  const Option option = best({.demand = 1600});
  EXPECT_EQ(option.devices_needed, 40);
  EXPECT_THAT(option.confirm_command, HasSubstr("--set placement=spread --set processes=2 --set rate=40 "));
  EXPECT_THAT(option.confirm_command, HasSubstr("--set seconds=50 "));
}

TEST_F(Size, VersionsModelsAndEmulationAreOptionsOfTheirOwn) {
  add({.steps = {500, 500}, .emulated = true});
  add({});
  add({.steps = {100, 100}, .version = "590"});
  add({.steps = {200, 200}, .model = "H200"});
  std::vector<std::string> titles;
  for (const Option& option : size({.demand = 1600}).options) titles.push_back(option.setup.title());
  EXPECT_THAT(titles, testing::ElementsAre("nvidia 580 on H200", "nvidia 590 on H100", "nvidia 580 on H100",
                                           "nvidia 580 on H100 (emulated)"));
}

TEST_F(Size, OtherWorkIsRefusedUntilOneIsChosen) {
  add({.axes = {{"images", "10x10"}}});
  add({.steps = {5, 5}, .axes = {{"images", "90x90"}}});
  EXPECT_THAT([&] { return size({.demand = 1}); }, ThrowsMessage<UsageError>(HasSubstr("--where")));
  const SizingRequest large{.demand = 80, .where = {{"images", "90x90"}}};
  EXPECT_EQ(best(large).devices_needed, 10);
  add({.processes = 2, .axes = {{"images", "90x90"}}}).workload_version = 2;
  EXPECT_THAT([&] { return size(large); }, ThrowsMessage<UsageError>(HasSubstr("another version")));
}

TEST_F(Size, PricesCanPutTheProcessorFirst) {
  add({.axes = {{"accelerate", true}}});
  add({.steps = {10, 10}, .axes = {{"accelerate", false}}});
  EXPECT_EQ(best({.demand = 160}).setup.device, "H100");
  const Option option = best({.demand = 160, .prices = {{"gpu", 0.1}, {"h100", 6}, {"cpu", 1}}});
  EXPECT_EQ(option.setup.device, "EPYC");
  EXPECT_EQ(option.cost_per_hour, 10);
  EXPECT_NEAR(option.cost_per_result.value_or(0), 10.0 / (160 * 3600), 1e-15);
  EXPECT_FALSE(option.sharing);

  runs[0].manifest.metrics[0].unit = "ns/day";
  EXPECT_NEAR(best({.demand = 160, .prices = {{"cpu", 1}}}).cost_per_result.value_or(0), 10.0 * 24 / 160,
              1e-12);
}

TEST_F(Size, TheConfirmingRunRepeatsTheUsersCommand) {
  const Axes axes{{"workload", "command"}, {"command", "md"}};
  const Command command{.run = {"./md", "a b"},
                        .env = {{"A", "1"}},
                        .folder = "/jobs",
                        .time_limit_s = 90,
                        .check = {"cmp", "-"}};
  runs[0].manifest.plan.cases = {{"contention", axes, command}};
  add({.axes = axes});
  EXPECT_THAT(
      best({.demand = 1}).confirm_command,
      testing::EndsWith("--set rate=1 --set seconds=200 --with name=md --with env=A=1 --with folder=/jobs "
                        "--with time_limit=90.0 --with check=cmp --with check=- -- ./md 'a b'"));
  runs.push_back(runs[0]);
  runs[1].manifest.plan.cases[0].command = Command{.run = {"./other"}};
  EXPECT_THAT([&] { return size({.demand = 1}); }, ThrowsMessage<UsageError>(HasSubstr("another command")));
}

TEST_F(Size, TellsAHostThatLimitsFromOneThatSpins) {
  const auto warnings = [&](int processes, double gpu_percent, double seconds = 2) {
    runs[0].trials.clear();
    add({.processes = processes, .axes = {{"seconds", seconds}}, .gpu_percent = gpu_percent});
    return best({.demand = 1}).warnings;
  };
  const auto blames_host = Contains(HasSubstr("The host is the limit"));
  EXPECT_THAT(warnings(16, 70), blames_host);
  EXPECT_THAT(warnings(2, 30), blames_host);
  EXPECT_THAT(warnings(2, 70), Not(blames_host));
  EXPECT_THAT(warnings(2, 0, 0.3), Not(blames_host));
  EXPECT_THAT(warnings(16, 0, 0.3), blames_host);
  EXPECT_THAT(warnings(16, 99), AllOf(Not(blames_host), Contains(HasSubstr("One more GPU"))));
}

TEST_F(Size, APipelineHasACapacityButNoLatency) {
  add({.axes = {{"in_flight", 3}}});
  EXPECT_EQ(best({.demand = 1}).fit.basis, FitBasis::capacity_only);
  EXPECT_THAT(size({.demand = 1, .p99_ms = 1e6}).explanation, Optional(HasSubstr("in_flight=1")));
}

TEST_F(Size, EnoughPacedRequestsOverruleTheModelButNotTheHeadroom) {
  add({});
  const SizingRequest question{.demand = 1600, .p99_ms = 100};
  const auto predicted = best(question).devices_needed;
  add_paced(45, 90, 200);
  EXPECT_EQ(best(question).devices_needed, predicted);
  add_paced(45, 95, 200);
  const Option option = best(question);
  EXPECT_EQ(option.devices_needed, 20);
  EXPECT_EQ(option.fit.basis, FitBasis::confirmed);
  EXPECT_EQ(option.fit.measured_p99_ms, 95);
  EXPECT_EQ(best({.demand = 2, .p99_ms = 100}).fit.basis, FitBasis::predicted);
}

TEST_F(Size, APredictionIsARangeFromWhatCapacityAllows) {
  add({});
  const Option option = best({.demand = 1600, .p99_ms = 100, .spares = 1});
  EXPECT_EQ(option.devices_range.low, 21);
  EXPECT_GT(option.devices_range.high, 21);
  EXPECT_THAT(answer_of(size({.demand = 1600, .p99_ms = 100})).at(0), testing::StartsWith("20 to "));
  add_paced(40, 150);
  EXPECT_EQ(best({.demand = 1600, .p99_ms = 100}).devices_range.low, 21);
}

TEST_F(Size, SlowRequestsThatComeTogetherConfirmLess) {
  const SizingRequest question{.demand = 1600, .p99_ms = 100};
  add({});
  Trial& trial = add_tail(40, 85, 3000, 1);
  const Fit fit = best(question).fit;
  EXPECT_EQ(fit.requests, 3000);
  EXPECT_NEAR(fit.measured_p99_ms.value_or(0), 85, 0.01);
  EXPECT_GT(fit.confidence, 0.99);
  trial.metrics["independent_arrivals"] = 150;
  EXPECT_EQ(best(question).fit.basis, FitBasis::predicted);
}

TEST_F(Size, OneBurstCountsAgainstALoadWithoutRulingItOut) {
  const SizingRequest question{.demand = 1600, .p99_ms = 100};
  add({});
  add_tail(40, 70, 1000, 1);
  EXPECT_EQ(best(question).devices_needed, 20);
  add_tail(38, 130, 500, 20);
  EXPECT_EQ(best(question).fit.basis, FitBasis::predicted);
  for (int more = 0; more < 20; ++more) add_tail(40, 70, 1000, 1);
  EXPECT_EQ(best(question).devices_needed, 20);
  add_tail(30, 200, 5000, 5);
  EXPECT_GT(best(question).devices_needed, 26);
}

TEST_F(Size, AStallInTheSweepAsksForMoreRequests) {
  const SizingRequest question{.demand = 1600, .p99_ms = 100};
  add({});
  add_tail(40, 30, 400, 1);
  EXPECT_EQ(best(question).fit.basis, FitBasis::confirmed);
  runs[0].trials[0].metrics["latency_max_ms"] = 500;
  EXPECT_NE(size(question).options.empty() ? 0 : best(question).devices_needed, 20);
}

TEST_F(Size, ACeilingOrFailureOfThreadsSaysNothingOfProcesses) {
  add_sweep();
  add({.processes = 4, .steps = {400, 400}, .axes = {{"sharing", "queues"}}});
  EXPECT_THAT(best({.demand = 1600}).confirm_command, HasSubstr("--set sharing=queues"));
  add_ceiling(2).axes["sharing"] = "queues";
  fail(add({.steps = {1}, .axes = {{"sharing", "contexts"}}}), Outcome::crash);
  EXPECT_EQ(best({.demand = 1600}).setup.sharing_mode, SharingMode::processes);
  EXPECT_EQ(best({.demand = 1600}).fit.processes, 4);
}

TEST_F(Size, OnePacedTrialOverTheLimitAddsDevices) {
  add({});
  const SizingRequest question{.demand = 1600, .p99_ms = 100};
  const auto predicted = best(question).devices_needed;
  add_paced(40, 90);
  add_paced(10, 60);
  add_paced(10, 150);
  const Option option = best(question);
  EXPECT_GT(option.devices_needed, std::max<std::int64_t>(predicted, 80));
  EXPECT_EQ(option.fit.basis, FitBasis::predicted);
  EXPECT_THAT(option.warnings, Contains(HasSubstr("predictions were raised")));
}

TEST_F(Size, AModelThatFailedAtOneCountIsRaisedAtAll) {
  add_sweep();
  const SizingRequest question{.demand = 1};
  const double before = best(question).counts[1].predicted_p99_ms.value_or(0);
  add_paced(10, 3 * predicted_p99_ms({{1, 50, 20}}, 10));
  EXPECT_NEAR(best(question).counts[1].predicted_p99_ms.value_or(0) / before, 3, 1e-6);
}

TEST_F(Size, APacedOverloadLowersTheCapacity) {
  add({});
  Trial& overloaded = add_paced(40, 5);
  overloaded.metrics["throughput"] = 25;
  overloaded.lower_bounds = {"latency_p99_ms"};
  EXPECT_EQ(best({.demand = 1600}).devices_needed, 40);
  EXPECT_EQ(best({.demand = 1600}).fit.basis, FitBasis::predicted);
}

TEST_F(Size, OnlyAPlaceThatWasSweptCanConfirm) {
  add({});
  add_paced(40, 30, 1000, "b");
  const Option option = best({.demand = 1600, .p99_ms = 100});
  EXPECT_GT(option.devices_needed, 20);
  EXPECT_EQ(option.fit.basis, FitBasis::predicted);
  EXPECT_THAT(option.warnings, Contains(HasSubstr("do not confirm the predicted p99")));
}

TEST_F(Size, AWindowTooShortToShowTheQueueConfirmsNothing) {
  add({.steps = {1, 1, 1}, .metrics = {{"latency_p99_ms", 20'000}}});
  Trial& paced = add({.steps = {1},
                      .axes = {{"rate", 0.8}, {"seconds", 300}},
                      .metrics = {{"arrivals", 300}, {"latency_p50_ms", 31'000}}});
  EXPECT_EQ(best({.demand = 1.6}).fit.basis, FitBasis::predicted);
  EXPECT_THAT(best({.demand = 1.6}).confirm_command, HasSubstr("seconds=400 "));
  paced.metrics["latency_p50_ms"] = 29'000;
  EXPECT_EQ(best({.demand = 1.6}).fit.basis, FitBasis::confirmed);
  EXPECT_EQ(best({.demand = 1e-6}).confirm_command, "");
}

TEST_F(Size, APacedTrialOverSeveralDevicesCountsAsItsWorst) {
  add({});
  Trial& trial = add({.processes = 2, .steps = {40}, .axes = {{"rate", 80}, {"placement", "spread"}}});
  trial.devices.push_back({{"GPU-2", "H100"}, {{"throughput", 25}, {"latency_p99_ms", 150}}});
  trial.metrics["throughput"] = 65;
  EXPECT_THAT(best({.demand = 1600, .p99_ms = 5000}).warnings, Not(Contains(HasSubstr("raised"))));
  trial.devices[1].metrics["latency_p99_ms"] = 1500;
  EXPECT_THAT(best({.demand = 1600, .p99_ms = 5000}).warnings, Contains(HasSubstr("a p99 of 1500 ms")));
  trial.lower_bounds = {"latency_p99_ms"};
  EXPECT_EQ(best({.demand = 1600}).devices_needed, 40);
}

TEST_F(Size, AFigureHasNoLatencyAndItsStartUpIsShown) {
  const Axes axes{{"workload", "command"}, {"command", "md"}};
  runs[0].manifest.plan.cases = {{"contention", axes, Command{.run = {"./md"}, .figure = "(.*) ns/day"}}};
  add({.axes = axes, .metrics = {{"startup_s", 8}, {"execution_s", 10}}});
  add({.steps = {40}, .axes = axes, .metrics = {{"arrivals", 1000}}}).axes["rate"] = 40;
  const Option option = best({.demand = 400});
  EXPECT_EQ(option.fit.basis, FitBasis::capacity_only);
  EXPECT_EQ(option.confirm_command, "");
  EXPECT_THAT(option.warnings, Contains(HasSubstr("Start-up was 80%")));
  EXPECT_THAT(size({.demand = 400, .p99_ms = 1e6}).explanation, Optional(HasSubstr("`work`")));
}

TEST_F(Size, FailuresOutsideTheTrialsCount) {
  add_sweep();
  Trial incident = runs[0].trials[0];
  incident.scenario = health_scenario;
  incident.axes = {{"workload", "resize"}};
  fail(incident, Outcome::crash);
  auto& incidents = runs[0].manifest.sittings[0].incidents;
  incidents = {incident};
  EXPECT_THAT(size({.demand = 1}).notes, Contains(HasSubstr("health-check of nvidia on a: the-signature")));
  EXPECT_EQ(best({.demand = 1}).fit.processes, 1);
  incidents[0].scenario = warm_up_scenario;
  EXPECT_EQ(size({.demand = 1}).rejected.at(0).counts[0].rejected, "1 trial failed: the-signature");
  incidents[0].scenario = health_scenario;
  incidents[0].outcome = Outcome::wrong_result;
  EXPECT_THAT(size({.demand = 1}).options, IsEmpty());
}

TEST_F(Size, AFailedCeilingIsNamed) {
  add_sweep();
  Trial& trial = add_ceiling(0);
  fail(trial, Outcome::hang);
  EXPECT_THAT(size({.demand = 1}).explanation, Optional(HasSubstr("got a checked result: the-signature")));
  trial.processes.assign(9, {.role = "worker", .outcome = Outcome::pass});
  EXPECT_THAT(best({.demand = 1}).warnings, Contains(HasSubstr("`ceiling` trial failed (the-signature)")));
}

TEST_F(Size, ABrokenGateRulesOutTheLoadAndNotTheCount) {
  add({});
  fail(add({.steps = {1}, .axes = {{"rate", 20}, {"p99_ms", 30}}}), Outcome::violation, "p99-too-high");
  EXPECT_EQ(best({.demand = 1600, .p99_ms = 1000}).devices_needed, 41);
  EXPECT_EQ(best({.demand = 1600}).devices_needed, 20);
  EXPECT_EQ(best({.demand = 1600}).fit.basis, FitBasis::capacity_only);
}

}  // namespace
}  // namespace clrig::sizing
