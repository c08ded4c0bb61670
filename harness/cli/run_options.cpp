#include "harness/cli/run_options.hpp"

#include <algorithm>

#include "harness/plan/shipped.hpp"

namespace clrig {

void add_running_options(const Parser& parser, RunOptions& options) {
  parser.option("--device", "SEL", options.devices,
                "An id, cpu, gpu or part of a name; may be repeated (default: all)");
  parser.option("--set", "AXIS=V1,V2", options.sets, "Set or sweep an axis; may be repeated");
  parser.option("--with", "KEY=VALUE", options.with,
                "Say how the program after -- is run, measured or checked; may be repeated");
  parser.option("--beside", "NAME", options.beside,
                "The other driver of trials that take two (default: the one named before)");
  parser.option("--hang-after", "SECONDS", options.hang_after, hang_help);
  parser.option("--seed", "N", options.seed, "Fixes the order of trials (default: random, and recorded)");
  parser.option("--out", "DIR", options.out, "The run's folder (default: a new one in clrig-runs)");
  parser.flag("--resume", options.resume, "Finish the run in --out, or start it if there is none");
  parser.flag("--dry-run", options.dry_run, "Show the cells, and run nothing");
  parser.flag("--no-report", options.no_report, "Do not write report.html");
  parser.flag("--allow-device-changes", options.allow_device_changes,
              "Let enforce=real set a GPU's compute mode for a trial; needs root");
  parser.flag("--allow-shared-gpu", options.allow_shared_gpu,
              "Fill a GPU, or change its mode, even though others are using it");
  parser.program(options.program, "End with -- PROGRAM ARGUMENT... to make your own program the workload.");
}

RunOptions with_plan_settled(RunOptions options) {
  if (options.what || options.program.size() != 1 || !options.with.empty()) return options;
  const std::string word = options.program[0];
  std::error_code ignored;
  if (std::ranges::count(registered_scenarios(), word, &Scenario::name) > 0 ||
      std::ranges::count(shipped_plans(), word, &ShippedPlan::name) > 0 ||
      (fs::is_regular_file(word, ignored) &&
       (word.ends_with(".toml") || !can_access(word, Access::execute)))) {
    options.what = word;
    options.program.clear();
  }
  return options;
}

}  // namespace clrig
