// How often a history raises a false alarm or misses a change, by simulation.
#include "harness/stats/statistics.hpp"
#include "tests/unit/history_fixture.hpp"

namespace clrig::history {
namespace {

// With no margin, so that the tests alone hold the rate.
TEST_F(Histories, NoiseAloneRaisesAtMostOneAlarmInAHundred) {
  for (const NoiseSource& noise : {lognormal(0.1), NoiseSource(heavy_tailed)})
    EXPECT_LE(count(100, [&] { return alarms(simulate(200, upgrade_at(120, 1), noise, 1, 0)); }), 1);
}

CellScript flaky_on(int hosts, std::mt19937& random) {
  return [hosts, &random](int run, CellInRun& cell) {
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
  const auto row = [&](std::string_view what, const NoiseSource& noise, int cells, const auto& script_for) {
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
  const NoiseSource bimodal = [](std::mt19937& random) {
    return lognormal(0.03)(random) - (std::bernoulli_distribution(0.3)(random) ? 0.2 : 0);
  };
  for (const double margin : {5.0, 0.0}) {
    const auto false_alarms = [&](std::string_view what, const NoiseSource& noise, int times = 1000,
                                  int cells = 1, const CellScript& script = upgrade_at(120, 1)) {
      return rate(fmt::format("false alarms, margin {}, {}", margin, what), times,
                  [&] { return alarms(simulate(200, script, noise, cells, margin)); });
    };
    EXPECT_LE(false_alarms("10% lognormal", lognormal(0.1)), 0.01);
    EXPECT_LE(false_alarms("heavy tails", heavy_tailed), 0.01);
    EXPECT_LE(false_alarms("bimodal", bimodal), 0.01);
    EXPECT_LE(false_alarms("10% lognormal, 20 cells", lognormal(0.1), 300, 20), 0.01);
    false_alarms("8 hosts", lognormal(0.1), 1000, 1, [](int run, CellInRun& cell) {
      cell = {.value = cell.value * (1 + (run % 8)), .host = std::to_string(run % 8)};
    });
    for (const double memory : {0.5, 0.9})
      false_alarms(fmt::format("correlation {}", memory), lingering(memory), 500);
  }
  const auto found = [&](std::string_view what, int runs, int at, const CellScript& script,
                         const NoiseSource& noise, int cells = 1) {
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
    const auto late = [](int run, CellInRun& cell) { drift_of(0.7, 100)(std::max(run - 100, 0), cell); };
    const History history = simulate(200, late);
    return !history.trends.empty() && history.change_points.empty();
  });
  rate("false alarms, 2% of trials fail", 500, [&] {
    const auto flaky = [&](int /*run*/, CellInRun& cell) {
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
