// A plan after validation, with its sweeps multiplied out and every default filled in.
#pragma once

#include <string>
#include <vector>

#include "harness/protocol/command.hpp"

namespace clrig {

struct Case {
  std::string scenario;
  Axes axes;
  // The one that its `command` axis names.
  std::optional<Command> command;

  bool operator==(const Case&) const = default;
  static void fields(auto& self, auto&& field) {
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("command", self.command);
  }
};

// "contention workload=fma processes=4 on cpu".
std::string title_of(const Case& what, const std::vector<std::string>& devices);
// The same for a case on those devices under any driver, on any host.
std::string case_id(const Case& what, const std::vector<std::string>& devices);

struct Plan {
  // The first is the baseline.
  std::vector<std::string> drivers;
  // False if they are just those that were found. One that was asked for must run.
  bool drivers_named = false;
  // Selectors. Empty for all devices.
  std::vector<std::string> devices;
  int trials = 0;
  double hang_after_s = 0;
  std::vector<Case> cases;
  // The other driver of the trials that take two.
  std::optional<std::string> beside;
  // What its author wants said beside the results.
  std::optional<std::string> note;

  static void fields(auto& self, auto&& field) {
    field("drivers", self.drivers);
    field("drivers_named", self.drivers_named);
    field("devices", self.devices);
    field("trials", self.trials);
    field("hang_after_s", self.hang_after_s);
    field("cases", self.cases);
    field("beside", self.beside);
    field("note", self.note);
  }
};

// A case under one driver, on one device or several at once.
struct Cell {
  std::string id;
  Case what;
  std::string driver;
  std::vector<std::string> devices;
  // In place of the plan's, where results have decided how many it gets.
  std::optional<int> trials;

  [[nodiscard]] std::string trial_id(int trial) const { return id + '-' + std::to_string(trial); }

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    Case::fields(self.what, field);
    field("driver", self.driver);
    field("devices", self.devices);
    field("trials", self.trials);
  }
};

}  // namespace clrig
