// One fault, as bundle.json holds it. docs/faults.md describes each field.
#pragma once

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig::bundle {

inline constexpr int bundle_format = 1;

// File contents by file name.
using Files = std::map<std::string, std::string>;

struct Rate {
  std::size_t hits = 0;
  std::size_t tries = 0;

  [[nodiscard]] double share() const { return static_cast<double>(hits) / static_cast<double>(tries); }
  Rate operator+(Rate other) const { return {hits + other.hits, tries + other.tries}; }
  static void fields(auto& self, auto&& field) {
    field("struck", self.hits);
    field("tries", self.tries);
  }
};

// The results of one of the run's cells.
struct RunCell {
  Case what;
  DriverName driver;
  std::string devices;
  bool emulated = false;
  Rate rate;
  std::size_t passed = 0;

  static void fields(auto& self, auto&& field) {
    Case::fields(self.what, field);
    field("driver", self.driver);
    field("devices", self.devices);
    field("emulated", self.emulated);
    field("rate", self.rate);
    field("passed", self.passed);
  }
};

struct Bundle {
  int format = bundle_format;
  std::string signature;
  bool emulated = false;
  // What to run. Absent if listing devices is enough.
  std::optional<Case> what;
  Rate rate;
  double hang_after_s = 0;
  // Whether smaller cells were tried and what came of it, in sentences.
  std::string shrinking;
  bool shrunk = false;

  // A trial with the signature, followed by the clrig version, host and driver that produced it.
  Trial example;
  std::string clrig_version;
  Host host;
  DriverRecord driver;

  // The run's cell that `what` came from, and then those most like it.
  std::vector<RunCell> run_cells;
  std::vector<std::string> remarks;
  std::vector<std::string> removed;

  // Such a fault can occur only once in a sitting, so its rate counts sittings instead of trials.
  [[nodiscard]] bool occurs_at_start() const {
    return example.scenario == discovery_scenario || example.scenario == warm_up_scenario;
  }
  // Such a fault shows only when the results of a program's kernels are compared with another driver's.
  [[nodiscard]] bool needs_two_drivers() const { return example.scenario == kernel_diff_scenario; }
  [[nodiscard]] bool occurs_in_trial() const {
    return !occurs_at_start() && example.scenario != health_scenario && !needs_two_drivers();
  }
  [[nodiscard]] const char* unit() const {
    return occurs_at_start() || needs_two_drivers() ? "sitting" : "trial";
  }

  // Keeps only the first of a suite's failed tests, since a bundle must stay small.
  void set_example(Trial trial) {
    constexpr std::size_t most_tests = 100;
    std::erase_if(trial.tests, [](const TestRecord& test) { return test.outcome != TestOutcome::fail; });
    trial.tests.resize(std::min(trial.tests.size(), most_tests));
    example = std::move(trial);
  }

  static void fields(auto& self, auto&& field) {
    field("format", self.format);
    field("signature", self.signature);
    field("emulated", self.emulated);
    field("case", self.what);
    field("rate", self.rate);
    field("hang_after_s", self.hang_after_s);
    field("shrinking", self.shrinking);
    field("shrunk", self.shrunk);
    field("example", self.example);
    field("clrig_version", self.clrig_version);
    field("host", self.host);
    field("driver", self.driver);
    field("run_cells", self.run_cells);
    field("remarks", self.remarks);
    field("removed", self.removed);
  }
};

// A bundle and the evidence files of its example trial.
struct BundleContents {
  Bundle bundle;
  Files evidence;
  // The user's code and data, by relative path. They are packed as they are.
  Files reproducers;
};

}  // namespace clrig::bundle
