#include <fmt/format.h>

#include <algorithm>

#include "harness/model/cells.hpp"
#include "harness/output/document.hpp"
#include "harness/results/export.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// The worst that happened in the cell, if anything did.
TestResult result_of(const CellTrials& cell, const Expectations& expectations) {
  const auto severity = [&](const Trial* trial) {
    if (is_failure(trial->outcome)) return expectation_for(*trial, expectations) != nullptr ? 2 : 4;
    if (trial->outcome == Outcome::harness_error) return 3;
    return trial->outcome == Outcome::unsupported ? 1 : 0;
  };
  const Trial* worst = std::ranges::max(cell.trials, {}, severity);
  if (!worst->failure) return {};
  auto message = fmt::format("{} in {} of {}: {}", name_of(worst->outcome), cell.count(worst->outcome),
                             counted(cell.trials.size(), "trial"), worst->failure->message);
  if (worst->failure->diagnosis) message += ". " + *worst->failure->diagnosis;
  if (const Expectation* known = expectation_for(*worst, expectations))
    return {"skipped", fmt::format("known failure ({}): {}", known->reason, message)};
  if (worst->outcome == Outcome::unsupported) return {"skipped", message};
  return {is_failure(worst->outcome) ? "failure" : "error", message, worst->failure->signature,
          worst->failure->output};
}

}  // namespace

std::string to_junit(const Run& run, const Expectations& expectations) {
  Document suite;
  // Readers keep one test case of each name.
  const bool by_host = run.has_several_hosts();
  for (const auto& cell : group_by_cell(run.records())) {
    double seconds = 0;
    for (const Trial* trial : cell.trials) seconds += trial->duration_s;
    const std::string name = cell.title() + (by_host ? " at " + cell.first().host : "") +
                             (cell.first().emulated ? " (emulated)" : "");
    suite.tests.push_back(
        {"clrig." + cell.first().driver.name, name, seconds, result_of(cell, expectations)});
  }
  // Or a run that was cut short would show as all green.
  if (const auto shortfall = run.shortfall())
    suite.tests.push_back({"clrig", "the run is complete", 0, {"error", *shortfall}});
  return as_junit(suite);
}

}  // namespace clrig
