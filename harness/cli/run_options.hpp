// The options of all the commands that make a run.
#pragma once

#include "harness/cli/options.hpp"

namespace clrig {

// Numbers stay text here, so that flags and plans are checked by the same code.
struct RunOptions {
  std::optional<std::string> what;
  Words drivers;
  Words devices;
  Words sets;
  std::optional<std::string> beside;
  std::optional<std::string> trials;
  std::optional<std::string> hang_after;
  std::optional<std::string> seed;
  std::optional<std::string> out;
  std::optional<std::string> budget;
  std::optional<std::string> margin;
  std::optional<std::string> expect;
  Words only;
  // The user's program, and what --with says of it.
  Words program;
  Words with;
  bool resume = false;
  bool dry_run = false;
  bool json = false;
  bool no_report = false;
  bool allow_device_changes = false;
  bool allow_shared_gpu = false;
};

// Those that mean the same in all of them.
void add_running_options(const Parser& parser, RunOptions& options);

// After "--" there may be a plan and not a program, if nothing else names one.
RunOptions with_plan_settled(RunOptions options);

}  // namespace clrig
