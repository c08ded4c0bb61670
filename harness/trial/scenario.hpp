// A scenario is what is done around the work. Each is one file that defines a static RegisterScenario.
#pragma once

#include <string>
#include <vector>

#include "harness/model/trial.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

class TrialContext;
struct TrialConfig;

using DeviceIds = std::vector<std::string>;

// One cell for each device.
std::vector<DeviceIds> on_each_device(const Axes& axes, const DeviceIds& devices);

// The same, with all the other devices after it.
std::vector<DeviceIds> on_each_with_the_rest(const Axes& axes, const DeviceIds& devices);

struct Column {
  // Or a fact.
  std::string metric;
  std::string heading;
};

// The basis of the cells that have one of those values on that axis, or of all if no axis is named.
struct Claim {
  Basis basis;
  std::optional<std::string> axis;
  std::vector<std::string> values;

  static void fields(auto& self, auto&& field) {
    Basis::fields(self.basis, field);
    field("axis", self.axis);
    field("values", self.values);
  }
};

Claim promised(std::string why, std::optional<std::string> axis = {}, std::vector<std::string> values = {});
Claim relied_on(std::string why, std::optional<std::string> axis = {}, std::vector<std::string> values = {});
// One process at its work, with nothing done to it.
Claim ordinary_use(std::optional<std::string> axis = {}, std::vector<std::string> values = {});

// The words with which a run's summary answers the question that a scenario tests.
struct Conclusion {
  // Empty if the summary gives no answer for this scenario.
  std::string question;
  // What it means if every trial passed: "a new process worked after every kill". If this is empty, the
  // trials' observations are given as the answer.
  std::string if_passed;
  // What the user should do next.
  std::string next_if_passed;
  std::string next_if_failed;
  // If set, the answer is the value of this axis that has the highest rate, and is given only for a sweep.
  std::string best_axis;
};

struct Scenario {
  std::string name;
  std::string help;
  std::vector<Axis> axes;
  // The first that fits a cell holds. The last fits all.
  std::vector<Claim> claims;
  std::vector<Metric> metrics;
  // The metrics that a terminal has room for.
  std::vector<Column> columns;
  // Axes that a bundle must not lower, since that would make failures of its own.
  std::vector<std::string> unshrinkable;
  // Gives one spelling to cases that mean the same, and throws UsageError for one that makes no sense. May be
  // null.
  Axes (*normalize_axes)(Axes) = nullptr;
  // The devices of each cell that a case makes under one driver.
  std::vector<DeviceIds> (*place)(const Axes&, const DeviceIds&) = on_each_device;
  // Roughly how long a trial takes.
  Seconds (*estimate)(const Axes&) = nullptr;
  // Plays one trial. If a worker fails, the stage ends the play by an exception and records why.
  void (*run)(TrialContext&) = nullptr;
  // In place of `run`, for a trial that may take several: one, and then others to find out why it failed.
  TrialResult (*run_with_diagnosis)(const TrialConfig&) = nullptr;
  Conclusion conclusion;
};

std::optional<Basis> basis_of(const Scenario& scenario, const Axes& axes);

// The catalogue fills in its choices, and adds the chosen workload's own axes to the cell.
Axis workload_axis(std::string standard);

struct RegisterScenario {
  explicit RegisterScenario(Scenario (*describe)()) noexcept;
};

// In the order of their names.
std::vector<Scenario> registered_scenarios();

}  // namespace clrig
