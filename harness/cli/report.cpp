#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/report_page.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/results/reader.hpp"

namespace clrig::report_command {
namespace {

struct ReportCommand {
  Words runs;
  std::optional<std::string> out;
  std::optional<std::string> margin;
  std::optional<std::string> expect;
};

Exit execute(const ReportCommand& command) {
  const auto runs = read_runs(command.runs, Detail::outline);
  const fs::path file = command.out.value_or(runs.size() == 1 ? runs[0].path / report_file : report_file);
  if (is_part_of_run(file) || fs::is_directory(file)) {
    throw UsageError("--out " + file.string() + ": expected the name of an HTML file");
  }
  write_report(runs, file, compare_options_of(command.margin, command.expect));
  say("Report: " + file.string());
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<ReportCommand>(app, "report", "Write one HTML file with charts, verdicts and failures")
      .option("runs", "", &ReportCommand::runs, "Run folders")
      .option("--out", "FILE", &ReportCommand::out,
              "Default: report.html in the run, or here for several runs")
      .option("--margin", "PERCENT", &ReportCommand::margin, margin_help)
      .option("--expect", "FILE", &ReportCommand::expect, "Known failures, which are marked");
}

const RegisterSubcommand registration("report", define);

}  // namespace
}  // namespace clrig::report_command
