#include "harness/diff/diff.hpp"

#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/diff_text.hpp"
#include "harness/report/html/report_page.hpp"

namespace clrig::diff_command {
namespace {

struct DiffCommand : diff::RecordOptions {
  Flag file;
  Flag margin;
  Flag budget;
  Flag hang_after;
  bool reduce = false;
  bool no_timing = false;
  bool no_report = false;
  bool json = false;
};

Exit execute(const DiffCommand& command) {
  const diff::DiffSettings settings{
      .margin_percent = command.no_timing ? std::nullopt : std::optional(margin_percent_of(command.margin)),
      .budget = budget_of(command.budget),
      .reduces_source = command.reduce};
  const diff::DiffResult result =
      diff::diff_drivers(command, command.file, settings, hang_limit_of(command.hang_after), note);
  diff::store_json(result);
  const auto report = command.no_report ? std::nullopt : try_diff_report(result);
  print_document(diff::document_of(result, report), command.json);
  if (result.status() == Exit::unable) print_error("nothing was compared, since no launch could be replayed");
  return result.status();
}

void add_options(const Parser& parser, DiffCommand& command) {
  parser.option("trace", "", command.file, "A trace from \"clrig record\", in place of a program");
  parser.option("--driver", "NAME", command.drivers,
                "The good driver, and then the suspect. With a trace, the suspect alone is checked against "
                "the stored results");
  parser.option(
      "--device", "SEL", command.devices,
      "A device's id or part of its name, or cpu or gpu; may be repeated (default: each driver's first)");
  parser.option("--with", "KEY=VALUE", command.with,
                "Say how the program is run or checked, as for run; may be repeated");
  parser.option("--out", "DIR", command.out,
                "The folder for the report, reproducers and trace (default: a new one in clrig-runs)");
  parser.flag("--reduce", command.reduce,
              "Shrink each guilty kernel's source too; needs C-Vise and Oclgrind");
  parser.flag("--no-timing", command.no_timing,
              "Compare only results, and not how long kernels and builds take");
  parser.option("--budget", "TIME", command.budget,
                "The most time for timing (default 3m), and for each reduction (default 30m)");
  parser.option("--margin", "PERCENT", command.margin, "Ignore slowdowns smaller than this (default 5)");
  parser.option("--hang-after", "SECONDS", command.hang_after, hang_help);
  parser.flag("--no-report", command.no_report, "Do not write report.html");
  parser.flag("--json", command.json, json_help);
  parser.program(command.program,
                 "End with -- PROGRAM ARGUMENT... to record that program on the good driver.");
}

const RegisterSubcommand registration(
    "diff", "Find the kernels that a driver gets wrong or slows down, and write a reproducer for each",
    add_options);

}  // namespace
}  // namespace clrig::diff_command
