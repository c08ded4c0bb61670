// A plan as the user wrote it, in a file or in flags. Everything remembers its place, for error messages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/plan.hpp"
#include "harness/os/system.hpp"

namespace clrig {

// `place` is "plan.toml:7" or a flag.
template <class T>
struct Placed {
  T value;
  std::string place;
};

struct Sweep {
  std::string axis;
  std::string place;
  // Values that the user wrote are all text, and take their type from the axis.
  std::vector<Placed<Value>> values;
  // What a relative path among them is relative to. Empty for the working folder.
  fs::path folder;
  // Whether a user typed the values, so that any letter case is accepted. A stored case must be exact,
  // because its consent was decided on its exact words.
  bool typed = false;
  // Whether the list is spaced as [1,5, 2,5], which suggests decimal commas.
  bool paired = false;
};

struct DraftCase {
  Placed<std::string> scenario;
  std::vector<Sweep> sweeps;
  // The run can pass although all its cells are `unsupported`.
  bool optional = false;
};

struct DraftCommand {
  std::string name;
  std::string place;
  Command command;
};

struct Draft {
  std::vector<Placed<std::string>> drivers;
  std::vector<std::string> devices;
  std::optional<Placed<Value>> trials;
  std::optional<Placed<Value>> hang_after;
  std::optional<Placed<Value>> seed;
  std::optional<Placed<std::string>> beside;
  std::optional<std::string> note;
  // Other plans, whose cases come before its own.
  std::vector<Placed<std::string>> includes;
  std::vector<DraftCase> cases;
  // From --set. Each replaces that axis in every case that has it.
  std::vector<Sweep> overrides;
  std::vector<DraftCommand> commands;
  // The name of the command given after "--". It is the workload of every case that takes one.
  std::optional<std::string> program;
};

inline std::optional<Placed<Value>> from_flag(const std::optional<std::string>& text, const char* flag) {
  return text ? std::optional(Placed<Value>{*text, flag}) : std::nullopt;
}

// Adds a stored case as if it had been written at `place`, so that it is checked like any other before it
// runs.
void add_stored_case(const Case& stored, const std::string& place, Draft& draft);

// Both throw UsageError.
Draft read_plan_file(const fs::path& path);
Sweep parse_set_flag(const std::string& text);

}  // namespace clrig
