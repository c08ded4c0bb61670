#include "harness/analysis/sequential/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/cli/flags.hpp"
#include "harness/cli/laboratory.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/runner/stored_side.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bisect_command {
namespace {

struct BisectCommand : RunOptions {
  Words runs;
  std::optional<std::string> signature;
  std::optional<std::string> metric;
};

std::vector<DriverOrRun> versions_of(const BisectCommand& command) {
  if (command.drivers.empty() == command.runs.empty())
    throw UsageError("bisect takes its versions, oldest first, either from --driver or from --run");
  if (command.drivers.size() + command.runs.size() < 2)
    throw UsageError("bisect needs at least two versions");
  std::vector<DriverOrRun> versions(command.drivers.begin(), command.drivers.end());
  std::set<std::pair<fs::path, Words>> seen;
  for (const auto& word : command.runs) {
    Run side = read_side(word, "--run");
    if (!seen.emplace(fs::canonical(side.path), side.manifest.plan.drivers).second)
      throw UsageError("--run: " + word + " is given twice");
    versions.emplace_back(std::move(side));
  }
  return versions;
}

void check_metric(const BisectCommand& command, const Manifest& manifest) {
  if (!command.metric) return;
  if (command.signature)
    throw UsageError("--metric looks for a slowdown and --signature for a failure; give one");
  Words judged;
  for (const Metric& metric : manifest.metrics) {
    if (metric.judged) judged.push_back(metric.name);
  }
  if (std::ranges::count(judged, *command.metric) == 0)
    throw UsageError(fmt::format(R"(--metric: "{}" is not judged; {})", *command.metric,
                                 suggestion(*command.metric, judged)));
}

VerdictSummary verdict_summary_of(const Bisection& result) {
  const Symptom symptom = result.symptom.value_or(Symptom{});
  VerdictSummary statement{.verdict = std::string(name_of(result.verdict)),
                           .tone = result.verdict == Bisected::found ? "bad" : "inconclusive",
                           .reason = result.reason,
                           .headings = {"version", "is", "failed", symptom.metric.value_or("median"), "why"},
                           .notes = result.notes,
                           .emulated = result.emulated};
  if (result.symptom) statement.lines.push_back("Cell: " + symptom.subject.title());
  if (symptom.signature) statement.lines.push_back("Failure: " + *symptom.signature);
  if (symptom.metric && symptom.ratio)
    statement.lines.push_back(
        fmt::format("Bad over oldest, in {}: {}", *symptom.metric, figure(*symptom.ratio)));
  if (result.ratio && result.low && result.high) {
    statement.lines.push_back(fmt::format("First bad over last good: {} (90% interval {} to {})",
                                          figure(*result.ratio), figure(*result.low), figure(*result.high)));
  }
  for (const auto& [identity, mark, reason, count, value] : result.versions) {
    statement.rows.push_back({identity.label(), std::string(name_of(mark)),
                              count.of > 0 ? fmt::format("{} of {}", count.hits, count.of) : "",
                              value ? figure(*value) : "", reason});
  }
  return statement;
}

Exit execute(const BisectCommand& command) {
  BisectOptions options{.scales = {.margin_percent = margin_percent_of(command.margin)},
                        .signature = command.signature,
                        .metric = command.metric,
                        .expectations = read_expectations(command.expect)};
  SequentialRun sequential_run(command, "bisect", versions_of(command));
  const Manifest& manifest = sequential_run.manifest();
  check_metric(command, manifest);
  if (command.dry_run) {
    sequential_run.print_subjects();
    return Exit::ok;
  }
  options.seed = manifest.seed;
  options.scales.manifest = &manifest;
  options.scales.trials =
      command.trials ? manifest.plan.trials : std::max(manifest.plan.trials, options.scales.trials);

  Bisection result;
  sequential_run.run_trials(
      [&](auto& versions) { result = bisect(versions, sequential_run.subjects(), options); });
  if (const auto& step = result.step)
    std::ranges::copy(sequential_run.caveats(step->first, step->second), std::back_inserter(result.notes));
  for (const auto& line : sequential_run.missing_cases()) result.notes.push_back("Not tested: " + line + '.');
  sequential_run.publish(encode(result), verdict_summary_of(result));
  return result.verdict == Bisected::found ? Exit::finding : Exit::undecided;
}

void define(const Parser& app) {
  Subcommand<BisectCommand>(app, "bisect", "Find the first version that fails or is slow")
      .option("plan", "", &RunOptions::what, plan_help)
      .list("--driver", "NAME", &RunOptions::drivers, "The versions, oldest first")
      .list("--run", "RUN", &BisectCommand::runs, "Or stored runs, oldest first; RUN@DRIVER picks a driver")
      .option("--signature", "S", &BisectCommand::signature, "Look for this failure, or one that starts so")
      .option("--metric", "NAME", &BisectCommand::metric, "Look for a change for the worse in this metric")
      .option("--trials", "N", &RunOptions::trials, "Trials of a cell at each look (default 10)")
      .option("--budget", "TIME", &RunOptions::budget, give_up_help)
      .option("--margin", "PERCENT", &RunOptions::margin, margin_help)
      .option("--expect", "FILE", &RunOptions::expect, "Known failures, which are not looked for")
      .flag("--json", &RunOptions::json, json_help)
      .with(add_running_options);
}

const RegisterSubcommand registration("bisect", define);

}  // namespace
}  // namespace clrig::bisect_command
