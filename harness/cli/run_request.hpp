// From the options of `clrig run` to the run that they ask for. Nothing is written and no driver is loaded.
#pragma once

#include <functional>

#include "harness/cli/run_options.hpp"
#include "harness/model/driver.hpp"
#include "harness/model/run.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

struct RunRequest {
  // A stored run to resume, or a new one that has no cells yet.
  Run run;
  bool resumes = false;
  // The plan or --trials gives a number.
  bool has_trials = false;
  std::vector<Driver> drivers;
  std::optional<Driver> beside;
  Seconds hang_after{};
};

// For the other commands that make a run.
struct Purpose {
  std::optional<std::string> command;
  // Changes the plan that the options ask for. May be empty.
  std::function<void(Plan&)> adapt;
  // The trials are made on other hosts, which may have drivers that this one lacks.
  bool elsewhere = false;
};

// The catalogue does not know the unit of a user's program.
void declare_rate_of(const Case& what, Manifest& manifest);

// For a command that fills in the plan itself. Throws UsageError if the folder holds a run.
Run new_run(const std::optional<std::string>& out, const Catalogue& catalogue, const char* purpose);

// Throws UsageError.
RunRequest read_request(const RunOptions& options, const Catalogue& catalogue, const Purpose& purpose = {});

}  // namespace clrig
