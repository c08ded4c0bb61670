#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/top_up.hpp"
#include "harness/cli/cluster.hpp"
#include "harness/cli/comparison_text.hpp"
#include "harness/cli/dry_run.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/fleet_text.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/report_page.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/cli/summaries.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/words.hpp"
#include "harness/results/reader.hpp"
#include "harness/scenarios/host_load.hpp"
#include "harness/support/text.hpp"

namespace clrig::run_command {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): two sets of options, and no behaviour
struct RunCommand : RunOptions, ClusterOptions {};

void note_idle_drivers(const Run& run, const Bench& bench) {
  for (const auto& driver : bench.drivers()) {
    const std::string name = labelled(driver.name, driver.emulated);
    if (driver.failure) {
      note(fmt::format("{}: listing devices: {}", name, describe_failure(driver.outcome, *driver.failure)));
    } else if (!run.has_cells(driver.name)) {
      note(name + ": none of its devices is among those chosen");
    }
  }
}

std::string outline(const Run& run, const Bench& bench, const Catalogue& catalogue) {
  const auto turns = turns_left(run, bench);
  return fmt::format("{}, {} each: {} to run, in about {}", counted(run.manifest.cells.size(), "cell"),
                     counted(static_cast<std::size_t>(run.manifest.plan.trials), "trial"),
                     counted(turns.size(), "trial"), duration_text(estimate(turns, catalogue)));
}

void note_how_to_finish(const char* event, const Run& run) {
  note(fmt::format("{} after {} of {}. To finish: clrig run --resume --out {}", event, run.recorded(),
                   counted(run.planned(), "trial"), quoted_words({run.path})));
}

// Takes further looks at the open cells while they fit in the time.
void top_up(RunWriter& writer, Sitter& sitter, const CompareOptions& options, Time deadline) {
  const Run& run = writer.run();
  // A wedged device leaves trials undone.
  while (run.recorded() == run.planned()) {
    const auto analysis = analysis_of({&run, 1}, options);
    if (!analysis) {
      note("--budget adds no trials, since the run has no two drivers to compare");
      return;
    }
    const auto top_ups = choose_top_ups(run, *analysis, deadline - Clock::now());
    if (top_ups.empty()) {
      if (!choose_top_ups(run, *analysis, Seconds::max()).empty())
        note("The budget has no room for another look at the cells that are still open");
      return;
    }
    note(fmt::format("Adding {} under each driver to {}",
                     counted(static_cast<std::size_t>(run.manifest.plan.trials), "trial"),
                     counted(top_ups.size(), "open case")));
    for (const TopUp& more : top_ups) writer.plan_trials(more.cell_ids, more.trials);
    sitter.finish_plan();
  }
}

// That is no finding, but "0 failures" must not pass for a test of that driver.
void print_untested_drivers(const Run& run) {
  std::map<std::string, bool> tested;
  for (const Trial* trial : run.cell_trials())
    tested[trial->driver.name] |= trial->outcome != Outcome::unsupported;
  for (const auto& [driver, is_tested] : tested) {
    if (!is_tested) say(fmt::format("Not tested: {}, since all its trials are unsupported.", driver));
  }
}

Exit conclude(const Run& run, const Catalogue& catalogue, const CompareOptions& options, bool with_report) {
  print_cells(run, catalogue);
  if (const auto analysis = analysis_of({&run, 1}, options)) {
    print_analysis(*analysis);
  } else {
    for (const auto& line : unmet_expectations(run, options.expectations)) say('\n' + line);
  }
  print_failures(run, options.expectations);
  print_fleet_of(run, options);

  const auto records = run.records();
  const auto failures = static_cast<std::size_t>(std::ranges::count_if(records, is_failure, &Trial::outcome));
  const auto known = static_cast<std::size_t>(std::ranges::count_if(
      records, [&](const Trial* trial) { return expectation_for(*trial, options.expectations) != nullptr; }));
  if (const auto& remark = run.manifest.plan.note) say_block('\n' + *remark);
  say(fmt::format("\n{} of {} run, {}{}.", run.recorded(), counted(run.planned(), "trial"),
                  counted(failures, "failure"), known > 0 ? fmt::format(" ({} known)", known) : ""));
  print_untested_drivers(run);
  say("Run: " + run.path.string());
  if (const auto report = with_report ? try_report({run}, options) : std::nullopt)
    say("Report: " + report->string());
  if (failures > known) return Exit::finding;
  if (const auto reason = run.shortfall()) throw std::runtime_error(*reason);
  return Exit::ok;
}

Exit execute(const RunCommand& command) {
  const Time began = Clock::now();
  if (command.json && !command.dry_run)
    throw UsageError(
        R"(--json needs --dry-run; a run's results are in its folder, and in "clrig compare --json")");
  const auto budget = budget_of(command.budget);
  const CompareOptions options = compare_options_of(command.margin, command.expect);
  const auto catalogue = Catalogue::load();
  if (is_for_cluster(command, command)) {
    const auto folder = run_on_cluster(command, command, catalogue);
    return folder ? conclude(read_run(*folder, Detail::outline), catalogue, options, !command.no_report)
                  : Exit::ok;
  }
  RunRequest request = read_request(command, catalogue);
  Run& planned = request.run;
  const Bench bench(request.drivers, request.hang_after,
                    {command.allow_device_changes, command.allow_shared_gpu}, request.beside);
  if (request.resumes) {
    check_resumable(planned, bench, catalogue);
  } else {
    planned.manifest.cells = make_cells(planned.manifest.plan, catalogue, this_host().name, bench.drivers());
  }
  note_idle_drivers(planned, bench);
  if (planned.manifest.cells.empty() && (command.dry_run || bench.listing_failures().empty())) {
    throw std::runtime_error("nothing could run: no OpenCL device was found; see \"clrig doctor\"");
  }
  if (!command.only.empty() && !request.resumes && !planned.manifest.cells.empty())
    keep_only(command.only, planned.manifest);
  check_trial_count(planned.manifest.cells, planned.manifest.plan.trials);
  check_cells_fit_in_memory(planned.manifest.cells);
  if (command.dry_run) {
    if (command.json) {
      print_plan_as_json(planned, catalogue);
    } else {
      print_plan(planned);
      say(outline(planned, bench, catalogue));
    }
    if (const auto idle = planned.idle_driver())
      throw std::runtime_error("nothing could run on driver " + *idle);
    return Exit::ok;
  }

  RunWriter writer = request.resumes ? RunWriter(planned.path) : RunWriter(planned.path, planned.manifest);
  const Run& run = writer.run();
  note(fmt::format("{} (seed {})", outline(run, bench, catalogue), run.manifest.seed));
  try {
    ProgressLine progress(run);
    Sitter sitter(writer, bench, catalogue, progress);
    sitter.finish_plan();
    if (budget) top_up(writer, sitter, options, began + sitter.waited() + ticks(*budget));
  } catch (const Interrupted&) {
    note_how_to_finish("Interrupted", run);
    throw;
  } catch (const std::exception&) {
    note_how_to_finish("Stopped", run);
    throw;
  }
  return conclude(run, catalogue, options, !command.no_report);
}

void define(const Parser& app) {
  Subcommand<RunCommand>(app, "run", "Run a plan or a scenario")
      .option("plan", "", &RunCommand::what,
              "A plan file, a shipped plan or a scenario (default: the plan \"default\")")
      .option("--driver", "NAME", &RunCommand::drivers,
              "May be repeated; the first is the baseline (default: all)")
      .option("--trials", "N", &RunCommand::trials, "Trials of each cell (default 10)")
      .option("--budget", "TIME", &RunCommand::budget,
              "Until this has passed, such as 10m, add trials to cells that comparing leaves open")
      .option("--margin", "PERCENT", &RunCommand::margin, margin_help)
      .option("--expect", "FILE", &RunCommand::expect, expect_help)
      .option("--only", "ID", &RunCommand::only, "Just this case, as --dry-run lists it; may be repeated")
      .flag("--json", &RunCommand::json, "With --dry-run, write the cases as JSON")
      .with(add_running_options)
      .with(add_cluster_options);
}

const RegisterSubcommand registration("run", define);

}  // namespace
}  // namespace clrig::run_command
