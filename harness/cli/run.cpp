#include "harness/cli/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/drivers/host.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/comparison_text.hpp"
#include "harness/report/dry_run.hpp"
#include "harness/report/fleet_text.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/report/summaries.hpp"
#include "harness/results/reader.hpp"
#include "harness/trial/memory_checks.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace run_command {
namespace {

void note_idle_drivers(const Run& run, const DriverSet& driver_set) {
  for (const auto& driver : driver_set.drivers()) {
    const std::string name = labelled(driver.name, driver.emulated);
    if (driver.failure) {
      note(fmt::format("{}: listing devices: {}", name, describe_failure(driver.outcome, *driver.failure)));
    } else if (!run.has_cells(driver.name)) {
      note(name + ": none of its devices is among those chosen");
    }
  }
}

std::string outline(const Run& run, const DriverSet& driver_set, const Catalogue& catalogue) {
  const auto turns = trials_left(run, driver_set);
  const Plan& plan = run.manifest.plan;
  return fmt::format("{}, {} each: {} to run, in about {}{}", counted(run.manifest.cells.size(), "cell"),
                     counted(static_cast<std::size_t>(plan.trials), "trial"), counted(turns.size(), "trial"),
                     duration_text(estimate(turns, catalogue)),
                     plan.more_trials ? ", and more where needed" : "");
}

void note_how_to_finish(const char* event, const Run& run) {
  note(fmt::format("{} after {} of {}. To finish: clrig run --resume --out {}", event, run.recorded(),
                   counted(run.planned(), "trial"), quoted_words({run.path})));
}

// Unless --trials fixes their number.
void let_trials_grow(Plan& plan, bool plan_has_trials, bool is_judged) {
  if (!plan_has_trials) {
    plan.trials = first_chosen_trials;
    plan.more_trials = MoreTrials::until_precise;
  } else if (is_judged) {
    plan.more_trials = MoreTrials::until_settled;
  }
}

void print_dry_run(const RunCommand& command, const Run& planned, const DriverSet& driver_set,
                   const Catalogue& catalogue) {
  if (command.json) {
    print_plan_as_json(planned, catalogue);
  } else {
    print_plan(planned);
    print_line(outline(planned, driver_set, catalogue));
  }
  if (const auto idle = planned.idle_driver())
    throw std::runtime_error("nothing could run on driver " + *idle);
  if (const auto unusable = unusable_driver(planned.manifest.plan, driver_set.drivers()))
    throw std::runtime_error(*unusable);
}

// "0 failures" must not pass for a test of those.
void print_untested(const Run& run) {
  std::map<std::string, bool> tested;
  std::vector<std::string> cells;
  for (const CellTrials& cell : group_by_cell(run.cell_trials())) {
    const std::string& driver = cell.first().driver.name;
    const bool is_unsupported = cell.count(Outcome::unsupported) == cell.trials.size();
    tested[driver] |= !is_unsupported;
    if (is_unsupported)
      add_once(cells, cell.title() + (run.manifest.plan.drivers.size() > 1 ? " under " + driver : ""));
  }
  for (const auto& [driver, is_tested] : tested) {
    if (!is_tested) print_line(fmt::format("Not tested: {}, since all its trials are unsupported.", driver));
  }
  if (cells.empty()) return;
  print_line(fmt::format("Not tested: {} that {} unsupported here: {}.", counted(cells.size(), "cell"),
                         cells.size() == 1 ? "is" : "are", some_of(cells, 3)));
}

Exit execute(const RunCommand& command) {
  if (command.json && !command.dry_run)
    throw UsageError(
        R"(--json needs --dry-run; a run's results are in its folder, and in "clrig compare --json")");
  const CompareOptions options = compare_options_of(command.margin, command.expect);
  const auto catalogue = Catalogue::load();
  const Judge judge = [&](const Run& so_far) {
    // Drivers that merely share a host need not be versions of one another, and get more trials only on
    // request.
    const auto analysis =
        so_far.compares_drivers() || command.budget ? analysis_of({&so_far, 1}, options) : std::nullopt;
    return analysis ? std::vector{*analysis} : std::vector<Analysis>{};
  };
  const auto run = make_run(command, catalogue, options, judge);
  return run ? conclude(*run, catalogue, options, !command.no_report) : Exit::ok;
}

void add_options(const Parser& parser, RunCommand& command) {
  parser.option("plan", "", command.what,
                "A plan file, a shipped plan or a scenario (default: the plan \"default\")");
  parser.option("--driver", "NAME", command.drivers,
                "May be repeated; the first is the baseline (default: all)");
  parser.option("--trials", "N", command.trials,
                "Exactly so many trials of each cell (default: as many as it needs)");
  parser.option("--budget", "TIME", command.budget,
                "Until this has passed, such as 10m, add trials to cells that comparing leaves open");
  parser.option("--margin", "PERCENT", command.margin, margin_help);
  parser.option("--expect", "FILE", command.expect, expect_help);
  parser.option("--only", "ID", command.only, "Just this case, as --dry-run lists it; may be repeated");
  parser.flag("--json", command.json, "With --dry-run, write the cases as JSON");
  add_running_options(parser, command);
  add_cluster_options(parser, command);
}

constexpr const char* help = "Run a plan or a scenario";

void define(const Parser& app) {
  Subcommand<RunCommand>(app, "run", help, execute).with(add_options);
}

const RegisterSubcommand registration("run", define);

}  // namespace
}  // namespace run_command

RunCommand parse_run_command(Words words) {
  RunCommand command;
  words.insert(words.begin(), "run");
  parse_command_line(std::move(words), [&](const Parser& app) {
    run_command::add_options(app.subcommand("run", run_command::help, [] { return Exit::ok; }), command);
  });
  return command;
}

std::optional<Run> make_run(const RunCommand& command, const Catalogue& catalogue,
                            const CompareOptions& options, const Judge& judge, bool has_baseline) {
  const Time began = Clock::now();
  const auto budget = budget_of(command.budget);
  if (is_for_cluster(command, command)) {
    const auto folder = run_on_cluster(command, command, catalogue);
    return folder ? std::optional(read_run(*folder, Detail::outline)) : std::nullopt;
  }
  RunRequest request = read_request(command, catalogue);
  Run& planned = request.run;
  const DriverSet driver_set(request.drivers, request.hang_after,
                             {command.allow_device_changes, command.allow_shared_gpu}, request.beside);
  if (request.resumes) {
    check_resumable(planned, driver_set, catalogue);
  } else {
    if (!command.trials)
      run_command::let_trials_grow(planned.manifest.plan, request.has_trials,
                                   has_baseline || planned.compares_drivers());
    planned.manifest.cells =
        make_cells(planned.manifest.plan, catalogue, this_host().name, driver_set.drivers());
  }
  run_command::note_idle_drivers(planned, driver_set);
  if (planned.manifest.cells.empty() && (command.dry_run || driver_set.listing_failures().empty())) {
    throw std::runtime_error("nothing could run: no OpenCL device was found; see \"clrig doctor\"");
  }
  if (!command.only.empty() && !request.resumes && !planned.manifest.cells.empty())
    keep_only(command.only, planned.manifest);
  check_trial_count(planned.manifest.cells, planned.manifest.plan.trials);
  check_cells_fit_in_memory(planned.manifest.cells);
  if (command.dry_run) {
    run_command::print_dry_run(command, planned, driver_set, catalogue);
    return std::nullopt;
  }

  RunWriter writer = request.resumes ? RunWriter(planned.path) : RunWriter(planned.path, planned.manifest);
  const Run& run = writer.run();
  note(fmt::format("{} (seed {})", run_command::outline(run, driver_set, catalogue), run.manifest.seed));
  try {
    ProgressLine progress(run);
    PlanRunner runner(writer, driver_set, catalogue, progress);
    runner.finish_plan();
    if (budget || run.manifest.plan.more_trials) {
      add_trials(writer, runner, progress, judge, options.margin_percent,
                 budget ? std::optional(began + runner.waited() + ticks(*budget)) : std::nullopt);
    }
  } catch (const Interrupted&) {
    run_command::note_how_to_finish("Interrupted", run);
    throw;
  } catch (const std::exception&) {
    run_command::note_how_to_finish("Stopped", run);
    throw;
  }
  return run;
}

Exit conclude(const Run& run, const Catalogue& catalogue, const CompareOptions& options, bool with_report) {
  print_cells(run, catalogue);
  const auto analysis = analysis_of({&run, 1}, options);
  if (analysis) {
    print_analysis(*analysis);
  } else {
    for (const auto& line : unmet_expectations(run, options.expectations)) print_line('\n' + line);
  }
  print_failures(run, options.expectations);
  const bool has_outlier = print_fleet_of(run, options);

  const auto records = run.records();
  const auto failures = static_cast<std::size_t>(std::ranges::count_if(records, is_failure, &Trial::outcome));
  const auto known = static_cast<std::size_t>(std::ranges::count_if(
      records, [&](const Trial* trial) { return expectation_for(*trial, options.expectations) != nullptr; }));
  if (const auto& remark = run.manifest.plan.note) print_lines('\n' + *remark);
  print_line(fmt::format("\n{} of {} run, {}{}.", run.recorded(), counted(run.planned(), "trial"),
                         counted(failures, "failure"), known > 0 ? fmt::format(" ({} known)", known) : ""));
  print_line("Run: " + run.path.string());
  if (const auto report = with_report ? try_report({run}, options) : std::nullopt)
    print_line("Report: " + report->string());
  run_command::print_untested(run);

  const Exit compared = analysis && run.compares_drivers() ? analysis->status() : Exit::ok;
  if (failures > known || has_outlier || compared == Exit::finding) return Exit::finding;
  if (const auto reason = run.shortfall()) throw std::runtime_error(*reason);
  return compared;
}

}  // namespace clrig
