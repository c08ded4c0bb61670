#include "harness/cli/flags.hpp"
#include "harness/cli/fleet_runs.hpp"
#include "harness/cli/options.hpp"
#include "harness/os/files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/comparison_text.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/words.hpp"

namespace clrig::compare_command {
namespace {

struct CompareCommand {
  Words runs;
  Flag baseline;
  Flag margin;
  Flag false_alarms;
  Flag expect;
  Flag junit;
  Flag markdown;
  bool fail_on_inconclusive = false;
  bool json = false;
};

void check_target(const Flag& file, const char* flag) {
  if (!file) return;
  const fs::path path = *file;
  if (!path.has_filename() || fs::is_directory(path) || is_part_of_run(path))
    throw UsageError(std::string(flag) + " \"" + *file + "\": expected the name of a file to write");
}

Exit execute(const CompareCommand& command) {
  CompareOptions options = compare_options_of(command.margin, command.expect);
  options.baseline = command.baseline;
  options.false_alarm_percent =
      percent_of(command.false_alarms, "--false-alarms").value_or(default_false_alarm_percent);
  check_target(command.junit, "--junit");
  check_target(command.markdown, "--markdown");

  const Analysis analysis = compare(read_for_verdicts(command.runs), options);
  const Document document = document_of(analysis, command.fail_on_inconclusive);
  if (command.junit) write_output(*command.junit, as_junit(document));
  if (command.markdown) write_output(*command.markdown, as_markdown(pull_request_summary(analysis)));
  if (analysis.comparisons.empty() && analysis.findings.empty()) {
    for (const auto& line : analysis.notes) note(line);
    throw std::runtime_error(analysis.gaps.back());
  }
  print_document(document, command.json);
  const Exit status = analysis.status(command.fail_on_inconclusive);
  if (status == Exit::unable)
    throw std::runtime_error("this comparison clears nothing: " + join(analysis.gaps, "; "));
  return status;
}

void add_options(const Parser& parser, CompareCommand& command) {
  parser.option("runs", "", command.runs, "Run folders");
  parser.option("--baseline", "DRIVER", command.baseline, "The driver to judge the others against");
  parser.option("--margin", "PERCENT", command.margin, margin_help);
  parser.option("--false-alarms", "PERCENT", command.false_alarms,
                "The chance of any false alarm in the whole comparison (default 1)");
  parser.option("--expect", "FILE", command.expect, expect_help);
  parser.option("--junit", "FILE", command.junit, "Write the verdicts as JUnit XML too");
  parser.option("--markdown", "FILE", command.markdown, "Write a summary for a pull request too");
  parser.flag("--fail-on-inconclusive", command.fail_on_inconclusive,
              "Exit 4 if any verdict is inconclusive, even one that is cleared");
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("compare", "Compare a run's drivers, or the last run with the others",
                                      add_options);

}  // namespace
}  // namespace clrig::compare_command
