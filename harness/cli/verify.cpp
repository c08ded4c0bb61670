#include "harness/analysis/sequential/verify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cli/flags.hpp"
#include "harness/cli/laboratory.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/runner/stored_side.hpp"
#include "harness/util/text.hpp"

namespace clrig::verify_command {
namespace {

struct VerifyCommand : RunOptions {
  std::string broken;
  std::string fixed;
  std::optional<std::string> signature;
  std::optional<std::string> max_rate;
};

DriverOrRun version_of(const std::string& word, const char* flag) {
  const auto known = known_drivers();
  const bool is_driver = std::ranges::count(known, word, &Driver::name) > 0;
  if (is_driver && names_a_run(word)) {
    throw UsageError(
        fmt::format(R"({0}: "{1}" is both a driver and a run here; write ./{1} for the run, or go to )"
                    "another folder for the driver",
                    flag, word));
  }
  if (names_a_run(word) || word.find('/') != std::string::npos) return read_side(word, flag);
  return driver_named(known, word, flag).name;
}

std::string count_text(Count count) {
  return count.of > 0 ? fmt::format("{} of {}", count.hits, count.of) : "";
}

VerdictSummary verdict_summary_of(const Verification& result) {
  const bool decided = result.verdict == FixStatus::fixed || result.verdict == FixStatus::still_failing;
  const char* tone = result.verdict == FixStatus::fixed ? "good" : "bad";
  VerdictSummary statement{
      .verdict = std::string(name_of(result.verdict)),
      .tone = decided ? tone : "inconclusive",
      .reason = result.reason,
      .lines = {"Broken: " + result.broken.label(), "Candidate: " + result.candidate.label()},
      .headings = {"cell", "fault", "broken failed", "candidate failed", "rate at most", "verdict", "why"},
      .notes = result.notes,
      .emulated = result.emulated};
  for (const auto& line : result.not_tested) {
    if (line != result.reason) statement.notes.push_back("Not tested: " + line + '.');
  }
  for (const FaultStatus& fault : result.faults) {
    statement.rows.push_back({fault.subject.title(), fault.signature, count_text(fault.broken),
                              count_text(fault.candidate),
                              fault.upper_bound ? percent_text(*fault.upper_bound) : "",
                              std::string(name_of(fault.verdict)), fault.reason});
  }
  return statement;
}

Exit execute(const VerifyCommand& command) {
  VerifyOptions options{.signature = command.signature.value_or(""),
                        .expectations = read_expectations(command.expect)};
  if (const auto percent = percent_of(command.max_rate, "--max-rate")) options.max_rate = *percent / 100;
  std::vector versions{version_of(command.broken, "--broken"), version_of(command.fixed, "--fixed")};
  if (command.broken == command.fixed) {
    throw UsageError("--broken and --fixed are both " + command.broken +
                     "; if that driver was upgraded in place, give a run from before as --broken");
  }
  SequentialRun sequential_run(command, "verify", std::move(versions));
  if (command.dry_run) {
    sequential_run.print_subjects();
    return Exit::ok;
  }
  options.seed = sequential_run.manifest().seed;
  options.trials = sequential_run.manifest().plan.trials;
  options.patience = command.trials ? options.trials : std::max(options.trials, default_patience);

  options.not_tested = sequential_run.missing_cases();
  for (std::size_t subject = 0; subject < sequential_run.subjects().size(); ++subject) {
    if (!sequential_run.checks_result(1, sequential_run.subjects()[subject]))
      options.unchecked.insert(subject);
  }

  Verification result;
  sequential_run.run_trials(
      [&](auto& sides) { result = verify(sides[0], sides[1], sequential_run.subjects(), options); });
  if (!result.faults.empty())
    std::ranges::copy(sequential_run.caveats(0, 1), std::back_inserter(result.notes));
  sequential_run.publish(encode(result), verdict_summary_of(result));
  if (result.verdict == FixStatus::fixed) return Exit::ok;
  if (result.verdict == FixStatus::still_failing) return Exit::finding;
  return result.not_tested.empty() ? Exit::undecided : Exit::unable;
}

void define(const Parser& app) {
  Subcommand<VerifyCommand>(app, "verify", "Show whether a driver fixes another's fault")
      .option("plan", "", &RunOptions::what, plan_help)
      .option("--broken", "DRIVER|RUN", &VerifyCommand::broken,
              "Has the fault. For a run with several drivers, write RUN@DRIVER")
      .option("--fixed", "DRIVER|RUN", &VerifyCommand::fixed, "Is said not to have it")
      .option("--signature", "S", &VerifyCommand::signature,
              "The fault, or the start of its signature (default: all that are found)")
      .option("--max-rate", "PERCENT", &VerifyCommand::max_rate,
              "Fixed means that the remaining rate is shown to be under this (default 5)")
      .option("--trials", "N", &RunOptions::trials,
              "Trials of each cell in which to make the fault happen (default: up to 30)")
      .option("--budget", "TIME", &RunOptions::budget, give_up_help)
      .option("--expect", "FILE", &RunOptions::expect,
              "Other failures that the fixed driver is known to have")
      .flag("--json", &RunOptions::json, json_help)
      .with(add_running_options);
}

const RegisterSubcommand registration("verify", define);

}  // namespace
}  // namespace clrig::verify_command
