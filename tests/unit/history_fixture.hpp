// Simulates the runs of a history, for the history_*_test.cpp files.
#pragma once

#include <fmt/chrono.h>
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "harness/analysis/history/history.hpp"

namespace clrig::history {

// One cell in one run.
struct CellInRun {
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
using NoiseSource = std::function<double(std::mt19937&)>;
using CellScript = std::function<void(int run, CellInRun& cell)>;

inline NoiseSource lognormal(double spread) {
  return [=](std::mt19937& random) { return std::normal_distribution(0.0, spread)(random); };
}

inline double heavy_tailed(std::mt19937& random) {
  return 0.03 * std::student_t_distribution(2.0)(random);
}

// 3% in all, with this correlation between one run and the next.
inline NoiseSource lingering(double memory) {
  return [=, last = 0.0](std::mt19937& random) mutable {
    return last = (memory * last) + lognormal(0.03 * std::sqrt(1 - (memory * memory)))(random);
  };
}

inline CellScript step_at(int first, double ratio) {
  return [=](int run, CellInRun& cell) { cell.value *= run >= first ? ratio : 1; };
}

inline CellScript upgrade_at(int first, double ratio) {
  return [=](int run, CellInRun& cell) {
    if (run < first) return;
    cell.value *= ratio;
    cell.version = "7.1";
  };
}

inline CellScript drift_of(double ratio, int runs) {
  return
      [=](int run, CellInRun& cell) { cell.value *= std::pow(ratio, static_cast<double>(run) / (runs - 1)); };
}

inline void add_cell(clrig::Run& run, const CellInRun& made, std::int64_t number,
                     const std::string& started) {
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
  History simulate(int runs, const CellScript& script, const NoiseSource& noise = lognormal(0.03),
                   int cells = 1, double margin = default_margin_percent) {
    RunArchive archive(known_);
    for (int number = 0; number < runs; ++number) {
      clrig::Run run{.path = std::to_string(number)};
      const std::string started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time_t{86400} * number));
      for (int cell = 0; cell < cells; ++cell) {
        CellInRun made{.value = 100 * std::exp(noise(random_))};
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
    const auto script = [&](int run, CellInRun& cell) {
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

}  // namespace clrig::history
