// From the options of `clrig run` to the run that they ask for. Nothing is written and no driver is loaded.
#pragma once

#include "harness/cli/commands.hpp"
#include "harness/drivers/driver.hpp"
#include "harness/results/run.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

struct RunRequest {
  // A stored run to resume, or a new one that has no cells yet.
  Run run;
  bool resumes = false;
  std::vector<Driver> drivers;
  Seconds hang_after{};
};

// Throws UsageError.
RunRequest read_request(const RunCommand& command, const Catalogue& catalogue);

}  // namespace clrig
