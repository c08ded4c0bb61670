#include "harness/cli/size_options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/html/report_page.hpp"

namespace clrig::report_command {
namespace {

struct ReportCommand : SizeOptions {
  Words runs;
  Flag out;
  Flag margin;
  Flag expect;
  Flag charts;
  Flag chart_format;
  Flag demand;
};

std::optional<ChartFiles> chart_files_of(const ReportCommand& command) {
  if (!command.charts) {
    if (command.chart_format) throw UsageError("--chart-format needs --charts, the folder to save them in");
    return std::nullopt;
  }
  ChartFiles files{*command.charts, command.chart_format.value_or("svg")};
  if (files.format != "svg" && files.format != "png")
    throw UsageError(R"(--chart-format takes svg or png, not "{}")", files.format);
  if (files.folder.empty() || (fs::exists(files.folder) && !fs::is_directory(files.folder)))
    throw UsageError(R"(--charts "{}": expected the name of a folder)", *command.charts);
  return files;
}

Exit execute(const ReportCommand& command) {
  report::ReportRequest request{.options = compare_options_of(command.margin, command.expect)};
  const auto charts = chart_files_of(command);
  if (command.demand) {
    request.sizing = sizing_request_of(*command.demand, command);
    request.sizing->expectations = request.options.expectations;
  } else if (command.any()) {
    throw UsageError("--p99-ms, --headroom, --spares, --price and --where size a fleet, and need --demand");
  }
  const fs::path file = report_on(command.runs, request, command.out, charts);
  print_line("Report: " + file.string());
  if (charts) print_line("Charts: " + charts->folder.string());
  return Exit::ok;
}

void add_options(const Parser& parser, ReportCommand& command) {
  parser.option("runs", "", command.runs, "Run folders, or one folder of runs for their history");
  parser.option("--out", "FILE", command.out,
                "The file to write (default: report.html in the run's folder, or here for several runs)");
  parser.option("--margin", "PERCENT", command.margin, margin_help);
  parser.option("--expect", "FILE", command.expect, "A file of known failures, which the report marks");
  parser.option("--charts", "DIR", command.charts, "Save each chart as a file there too");
  parser.option("--chart-format", "svg|png", command.chart_format,
                "The format of the chart files (default svg)");
  parser.option("--demand", "RATE", command.demand,
                "Also size a fleet for this demand, as \"clrig size\" does");
  add_size_options(parser, command);
}

const RegisterSubcommand registration("report", "Write one HTML file with charts, verdicts and failures",
                                      add_options);

}  // namespace
}  // namespace clrig::report_command
