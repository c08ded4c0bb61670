// A plan after validation, with its sweeps multiplied out and every default filled in.
#pragma once

#include <string>
#include <vector>

#include "harness/protocol/command.hpp"

namespace clrig {

struct Case {
  std::string scenario;
  Axes axes;
  // The user's program that the `command` axis names.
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
// An id that is the same for a case on those devices under any driver, on any host.
std::string case_id(const Case& what, const std::vector<std::string>& devices);

// Why a run adds trials by itself: to settle its comparisons, or also to make its figures precise enough to
// compare later.
enum class MoreTrials : std::uint8_t { until_settled, until_precise };
constexpr auto names_of(MoreTrials /*tag*/) {
  return std::array{"until-settled", "until-precise"};
}

// Trials for each cell, when clrig chooses the number.
inline constexpr int first_chosen_trials = 4;
inline constexpr int most_trials_for_precision = 20;
inline constexpr int most_chosen_trials = 40;

struct Plan {
  // The first is the baseline.
  std::vector<std::string> drivers;
  // True if the user named the drivers, each of which must then run. False if clrig found them.
  bool drivers_named = false;
  // Device selectors. Empty for all devices.
  std::vector<std::string> devices;
  int trials = 0;
  double hang_after_s = 0;
  std::vector<Case> cases;
  // The second driver, for trials that use two.
  std::optional<std::string> beside;
  // The author's note, which is shown beside the results.
  std::optional<std::string> note;
  // Absent if only `--budget` adds to `trials`.
  std::optional<MoreTrials> more_trials;
  // For each [[case]] that is not optional, the ids of the cases that it expands to, without devices. At
  // least one case of each list must be tested.
  std::vector<std::vector<std::string>> required;

  static void fields(auto& self, auto&& field) {
    field("drivers", self.drivers);
    field("drivers_named", self.drivers_named);
    field("devices", self.devices);
    field("trials", self.trials);
    field("hang_after_s", self.hang_after_s);
    field("cases", self.cases);
    field("beside", self.beside);
    field("note", self.note);
    field("more_trials", self.more_trials);
    field("required", self.required);
  }
};

// A case under one driver, on one device or several at once.
struct Cell {
  std::string id;
  Case what;
  std::string driver;
  std::vector<std::string> devices;
  // Overrides the plan's number of trials, if results have decided how many this cell gets.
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

// The name for a command that the user did not name: its words, or if they are long, the program's name and a
// digest of them.
std::string default_command_name(const std::vector<std::string>& program);

}  // namespace clrig
