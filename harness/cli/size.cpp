#include <fmt/format.h>

#include <utility>

#include "harness/analysis/sizing/sentences.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/size_options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::size_command {
namespace {

struct SizeCommand : SizeOptions {
  Words runs;
  std::string demand;
  Flag expect;
  bool json = false;
};

using namespace sizing;

std::string figure_of(std::optional<double> value) {
  return value ? figure(*value) : "";
}

std::string basis_of(const Fit& fit) {
  return fit.basis ? std::string(name_of(*fit.basis)) : "";
}

void print_ranking(const Sizing& sizing) {
  print_line("\nOptions, best first");
  Table table({">devices", ">processes", ">cost an hour", ">per million " + sizing.result, "basis", "", ""});
  for (const Option& option : sizing.options) {
    table.add({std::to_string(option.devices_needed), std::to_string(option.fit.processes),
               figure_of(option.cost_per_hour),
               option.cost_per_result ? figure(1e6 * *option.cost_per_result) : "", basis_of(option.fit),
               option.setup.title(), option.setup.cpu_only ? "CPU only" : ""});
  }
  table.print();
}

void print_counts(const Setup& setup, const std::vector<Fit>& counts, int chosen, const std::string& unit) {
  print_line('\n' + setup.title());
  Table table({"", ">processes", ">can do " + unit, ">devices serving", ">load", ">predicted p99 ms",
               ">measured p99 ms", "basis", "rejected because"});
  std::string above;
  for (const Fit& fit : counts) {
    const std::string reason = fit.rejected.value_or("");
    const bool repeated = std::exchange(above, reason) == reason && !reason.empty();
    table.add({fit.processes == chosen ? "*" : "", std::to_string(fit.processes), figure_of(fit.capacity),
               fit.devices_serving ? std::to_string(*fit.devices_serving) : "", figure_of(fit.load),
               figure_of(fit.predicted_p99_ms), figure_of(fit.measured_p99_ms), basis_of(fit),
               repeated ? "the same" : reason});
  }
  table.print();
}

void print_option(const Option& option, const std::string& unit) {
  print_counts(option.setup, option.counts, option.fit.processes, unit);
  for (const auto& line : remarks_on(option)) print_line("  " + line);
  for (const auto& warning : option.warnings) print_line("  Warning: " + warning);
  if (option.fit.basis == sizing::FitBasis::confirmed || option.confirm_command.empty()) return;
  print_line(fmt::format("  To confirm it, run this on {} and give `clrig size` that run too:",
                         option.confirm_host));
  print_line("    " + option.confirm_command);
}

// For the best option that has any.
void print_sharing(const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (!option.sharing) continue;
    const std::string what =
        printable(option.setup.title()) + (option.setup.cpu_only ? ", as if that processor were a GPU" : "");
    print_lines(fmt::format("\nSlurm, for {}\n{}\nHTCondor, for {}\n{}", what, option.sharing->slurm, what,
                            trim(option.sharing->htcondor)));
    return;
  }
}

void print_sizing(const Sizing& sizing) {
  if (!sizing.job.empty()) print_line(question_of(sizing) + ':');
  for (const auto& line : answer_of(sizing)) print_line(line);
  // Beside the answer, which an unfinished run or a failure may undermine.
  for (const auto& text : sizing.notes) print_line(text);
  if (sizing.options.size() > 1 || (!sizing.options.empty() && sizing.options.front().cost_per_hour))
    print_ranking(sizing);
  for (const Option& option : sizing.options) print_option(option, sizing.unit);
  for (const auto& [setup, counts] : sizing.rejected) print_counts(setup, counts, 0, sizing.unit);
  print_sharing(sizing.options);
}

Exit execute(const SizeCommand& command) {
  SizingRequest question = question_in(command.demand, command);
  question.expectations = read_expectations(command.expect);
  const Sizing sizing = size_fleet(read_runs(command.runs), question);
  if (command.json) {
    emit(dump(encode(sizing), 2) + '\n');
  } else {
    print_sizing(sizing);
  }
  if (sizing.options.empty()) return sizing.rejected.empty() ? Exit::unable : Exit::finding;
  if (sizing.incomplete) {
    throw std::runtime_error(
        R"(a run is incomplete, and its missing trials could change this; finish it with "clrig run --resume")");
  }
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<SizeCommand>(app, "size", "Say how many devices serve a demand, from measured sweeps")
      .option("runs", "", &SizeCommand::runs, "Runs of `contention`, flat out or paced, and of `ceiling`")
      .option("--demand", "RATE", &SizeCommand::demand, demand_help)
      .with(add_size_options)
      .option("--expect", "FILE", &SizeCommand::expect, "Known failures, which are left out")
      .flag("--json", &SizeCommand::json, json_help);
}

const RegisterSubcommand registration("size", define);

}  // namespace
}  // namespace clrig::size_command
