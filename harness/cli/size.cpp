#include "harness/analysis/sizing/confirmation.hpp"
#include "harness/cli/run.hpp"
#include "harness/cli/size_options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/plan/shipped.hpp"
#include "harness/report/dry_run.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/report/sizing_text.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"
#include "harness/runner/sizing_run.hpp"
#include "harness/runner/stored_side.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::size_command {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): two sets of options, and no behaviour
struct SizeCommand : SizeOptions, RunOptions {
  Words runs;
  std::string demand;

  [[nodiscard]] bool has_running_options() const {
    return !drivers.empty() || !driver_variables.empty() || !devices.empty() || !sets.empty() ||
           !with.empty() || !program.empty() || beside || trials || hang_after || seed || out || budget ||
           resume || dry_run || no_report || allow_device_changes || allow_shared_gpu;
  }
};

Exit status_of(const sizing::Sizing& sizing) {
  if (sizing.options.empty()) return sizing.rejected.empty() ? Exit::unable : Exit::finding;
  if (!sizing.incomplete) return Exit::ok;
  throw std::runtime_error(
      "a run is incomplete, and its missing trials could change this; finish it with --resume");
}

// Whether more trials could still give the answer that was asked for.
bool is_undecided(const sizing::Sizing& sizing) {
  if (!sizing.options.empty())
    return sizing.p99_ms && sizing.options[0].fit.basis != sizing::FitBasis::confirmed;
  return std::ranges::any_of(sizing.rejected, [](const auto& one) {
    return std::ranges::any_of(one.counts, &sizing::Fit::is_undecided);
  });
}

std::string how_to_go_on(const sizing::Sizing& sizing, const Run& run) {
  const auto load = sizing.options.empty() ? std::nullopt : sizing.options[0].fit.steps_per_second;
  return fmt::format(
      "No answer was confirmed{}. If the time ran out, add --resume --out {} and a larger --budget.",
      load ? ": at this load, paced trials must last over " +
                 duration_text(Seconds(sizing::requests_for_search / *load))
           : "",
      quoted_words({run.path}));
}

// A word that is neither a run nor a plan was probably meant as one of these.
void check_names(const Words& words) {
  Words plans = names_in(registered_scenarios());
  append_all(plans, names_in(shipped_plans()));
  for (const auto& word : words) {
    if (names_a_run(word)) continue;
    if (names_a_plan(word) && words.size() > 1)
      throw UsageError("size takes one plan or scenario to measure, or else only runs; {} is not a run",
                       word);
    if (std::error_code ignored;
        !names_a_plan(word) && !contains(word, '/') && !contains(word, '.') && !fs::exists(word, ignored))
      throw UsageError("{} is not a run, a plan or a scenario; {}", word, suggestion(word, plans));
  }
}

Exit measure(SizeCommand command, const sizing::SizingRequest& request) {
  if (!command.where.empty())
    throw UsageError(
        "--where chooses among stored trials; choose what to measure with --set, --driver and --device");
  if (!command.runs.empty()) command.what = command.runs[0];
  const auto budget = budget_of(command.budget);
  const auto catalogue = Catalogue::load();
  const SizingRun search(command, request, catalogue, terminal_callbacks());
  if (command.dry_run) {
    Run first_trials = search.planned();
    first_trials.manifest.plan.trials = 1;
    for (Cell& cell : first_trials.manifest.cells) cell.trials.reset();
    Document cells = dry_run_of(first_trials, catalogue);
    cells.line("Of these, size runs those that could win, and adds paced trials.");
    print_document(cells, command.json);
    return Exit::ok;
  }
  const Run run = search.run(budget);
  sizing::Sizing sizing = size_fleet({&run, 1}, request);
  const bool undecided = is_undecided(sizing);
  if (undecided) sizing.notes.push_back(how_to_go_on(sizing, run));
  Document out = document_of(sizing);
  out.line("Run: " + run.path.string());
  const report::ReportRequest page{
      .runs = {&run, 1}, .options = {.expectations = request.expectations}, .sizing = request};
  if (const auto report = command.no_report ? std::nullopt : try_report(page))
    out.line("Report: " + report->string());
  print_document(out, command.json);
  const Exit status = status_of(sizing);
  return undecided ? Exit::undecided : status;
}

Exit execute(SizeCommand command) {
  sizing::SizingRequest request = sizing_request_of(command.demand, command);
  request.expectations = read_expectations(command.expect);
  // As in other commands, "--" may just end the flags.
  if (!command.program.empty() && std::ranges::all_of(command.program, names_a_run) &&
      std::ranges::all_of(command.runs, names_a_run))
    append_all(command.runs, std::exchange(command.program, {}));
  if (command.runs.empty() && command.program.empty() && !command.resume)
    throw UsageError("size needs a plan, a scenario or -- PROGRAM to measure, or runs to size from");
  check_names(command.runs);
  const bool has_plan = command.runs.size() == 1 && names_a_plan(command.runs[0]);
  if (command.has_running_options()) {
    if (command.runs.size() > 1 || (!has_plan && std::ranges::any_of(command.runs, names_a_run)))
      throw UsageError(
          "the options of a run need one plan or scenario to measure; choose among stored trials with "
          "--where");
    return measure(command, request);
  }
  if (has_plan && !names_a_run(command.runs[0])) return measure(command, request);
  const sizing::Sizing sizing = size_fleet(read_runs(command.runs), request);
  print_document(document_of(sizing), command.json);
  return status_of(sizing);
}

void add_options(const Parser& parser, SizeCommand& command) {
  parser.list("plan-or-runs", "", command.runs,
              "A plan or scenario to measure, or stored runs of `contention` and `ceiling`");
  parser.option("--demand", "RATE", command.demand, demand_help);
  add_size_options(parser, command);
  parser.option("--expect", "FILE", command.expect, "A file of known failures, which the sizing leaves out");
  parser.flag("--json", command.json, json_help);
  parser.option("--budget", "TIME", command.budget,
                "Measure for at most this long (default: 270s, and longer until an answer is confirmed)");
  parser.option("--driver", "NAME", command.drivers, "A driver to measure; may be repeated (default: all)");
  parser.option("--env", "NAME=V1,V2", command.driver_variables, env_help);
  parser.option("--trials", "N", command.trials,
                "Trials flat out of each count that could win (default: 3 to 8)");
  add_running_options(parser, command);
}

const RegisterSubcommand registration("size",
                                      "Measure how many devices serve a demand, and how to share each",
                                      add_options);

}  // namespace
}  // namespace clrig::size_command
