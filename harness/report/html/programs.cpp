// The model of the user's programs: the tests that changed, and the kernels and builds of each cell.
#include "harness/report/html/sections.hpp"

namespace clrig::report {

Json test_changes_model(Page& page) {
  const ReportInput& input = page.input;
  Json rows = Json::array();
  if (!input.analysis) return rows;
  const auto& changes = input.analysis->test_changes;
  for (const TestChange& change :
       std::span(changes).first(std::min(changes.size(), page.limits.comparisons))) {
    rows.push_back(encode(change));
    rows.back()["words"] = words_for(change.verdict);
  }
  page.omissions.add("tests", rows.size(), changes.size(), "changed tests are listed, the worst first.",
                     input.command("compare", input.with_expectations("--json")));
  return rows;
}

Json programs_model(Page& page) {
  const ReportInput& input = page.input;
  Json programs = Json::array();
  for (const ShownCell& shown : input.cells) {
    const auto& trials = shown.cell.trials;
    const auto observed = std::ranges::find_if(
        trials, [](const Trial* trial) { return !trial->kernels.empty() || !trial->builds.empty(); });
    if (observed == trials.end()) continue;
    const Trial& trial = **observed;
    const auto kernels = chosen_by(trial.kernels, page.limits.items,
                                   [](const KernelRecord& kernel) { return ~kernel.launches; });
    const auto builds = chosen_by(trial.builds, page.limits.items, [](const BuildRecord& build) {
      return std::pair(build.code == 0, -build.seconds.value_or(0));
    });
    const auto encoded = [](const auto* record) { return encode(*record); };
    programs.push_back({{"title", input.titles.of(trial.scenario, trial.axes)},
                        {"series", shown.series},
                        {"device", trial.device.id},
                        {"emulated", trial.emulated},
                        {"kernel_count", trial.kernels.size()},
                        {"build_count", trial.builds.size()},
                        {"kernels", map_to_vector(kernels, encoded)},
                        {"builds", map_to_vector(builds, encoded)}});
  }
  page.omissions.cut(programs, page.limits.items, "programs", "cells are listed.", "trials.jsonl");
  return programs;
}

}  // namespace clrig::report
