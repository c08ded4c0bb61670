// Turns the options of `clrig run` into the run that they ask for. Nothing is written and no driver is
// loaded.
#pragma once

#include <functional>

#include "harness/model/driver.hpp"
#include "harness/model/run.hpp"
#include "harness/plan/draft.hpp"
#include "harness/runner/callbacks.hpp"
#include "harness/runner/run_options.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

struct RunRequest {
  // A stored run to resume, or a new one that has no cells yet.
  Run run;
  bool resumes = false;
  // Whether the plan or --trials gives the number of trials.
  bool has_trials = false;
  std::vector<Driver> drivers;
  std::optional<Driver> beside;
  Seconds hang_after{};
};

// How a command other than a local `run` changes the request.
struct RequestPurpose {
  std::optional<std::string> command;
  // Changes the plan that the options ask for. May be empty.
  std::function<void(Plan&, const Draft&)> adapt;
  // The trials are made on other hosts, which may have drivers that this one lacks.
  bool elsewhere = false;
};

// The folder that --out names, or else a new name in clrig-runs. Throws UsageError.
fs::path folder_for(const std::optional<std::string>& out);

// Adds the rate metric of a user's program to the manifest, since the catalogue does not know its unit.
void declare_rate_of(const Case& what, Manifest& manifest);

// Makes an empty run, for a command that fills in the plan itself. Throws UsageError if the folder holds a
// run.
Run new_run(const std::optional<std::string>& out, const Catalogue& catalogue, const char* purpose);

// Throws UsageError.
RunRequest read_request(const RunOptions& options, const Catalogue& catalogue, const MessageCallback& on_note,
                        const RequestPurpose& purpose = {});

// Whether the word is a scenario, a shipped plan, or a file that may be a plan.
bool names_a_plan(const std::string& word);
// Treats a single word after "--" as the plan, if it names one and no other plan was given.
RunOptions with_plan_resolved(RunOptions options);

}  // namespace clrig
