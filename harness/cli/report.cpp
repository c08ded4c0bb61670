#include <fmt/format.h>

#include <algorithm>

#include "harness/cli/size_options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/history_folder.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/results/reader.hpp"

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

// Every report has this in its title, which tells it from a file of the user's.
constexpr const char* report_title = "clrig report: ";

std::optional<ChartFiles> chart_files_of(const ReportCommand& command) {
  if (!command.charts) {
    if (command.chart_format) throw UsageError("--chart-format needs --charts, the folder to save them in");
    return std::nullopt;
  }
  ChartFiles files{*command.charts, command.chart_format.value_or("svg")};
  if (files.format != "svg" && files.format != "png")
    throw UsageError(fmt::format(R"(--chart-format takes svg or png, not "{}")", files.format));
  if (files.folder.empty() || (fs::exists(files.folder) && !fs::is_directory(files.folder)))
    throw UsageError(fmt::format(R"(--charts "{}": expected the name of a folder)", *command.charts));
  return files;
}

// Whether the paths are one folder that is not itself a run.
bool is_history_folder(const Words& paths) {
  std::error_code ignored;
  const fs::path path = paths[0];
  return paths.size() == 1 && fs::is_directory(path, ignored) && !fs::exists(path / manifest_file, ignored) &&
         !fs::exists(path / journal_file, ignored);
}

// Adds the folder's runs to the request, and returns the newest run's path.
std::string add_history(const std::string& folder, history::RunSearch& search,
                        report::ReportRequest& request) {
  history::read_runs_under(folder, search);
  for (const auto& reason : search.skipped) print_error("skipped: " + reason);
  const auto runs = search.archive.runs();
  if (runs.empty()) {
    throw UsageError(fmt::format(
        "{} is not a run: expected a folder with a {} in it, or a folder of runs that have trials", folder,
        manifest_file));
  }
  request.archive = &search.archive;
  request.folder = folder;
  request.skipped = search.skipped;
  std::ranges::copy(history::newer_empty_runs(search), std::back_inserter(request.skipped));
  return runs.back()->path;
}

Exit execute(const ReportCommand& command) {
  report::ReportRequest request{.options = compare_options_of(command.margin, command.expect)};
  const auto charts = chart_files_of(command);
  if (command.demand) {
    request.question = sizing_request_of(*command.demand, command);
    request.question->expectations = request.options.expectations;
  } else if (command.any()) {
    throw UsageError("--p99-ms, --headroom, --spares, --price and --where size a fleet, and need --demand");
  }
  const fs::path file =
      command.out.value_or(command.runs.size() == 1 ? fs::path(command.runs[0]) / report_file : report_file);
  if (is_part_of_run(file) || fs::is_directory(file))
    throw UsageError("--out " + file.string() + ": expected the name of an HTML file");
  if (!command.out && read_file(file).value_or(report_title).find(report_title) == std::string::npos)
    throw UsageError(file.string() +
                     " is not a report of clrig's, and would be replaced; name a file with --out");

  history::RunSearch search{history::RunArchive(request.options.expectations)};
  const Words folders =
      is_history_folder(command.runs) ? Words{add_history(command.runs[0], search, request)} : command.runs;
  const auto runs = read_runs(folders, command.demand ? Detail::all : Detail::outline);
  request.runs = runs;
  write_report(request, file, charts);
  print_line("Report: " + file.string());
  if (charts) print_line("Charts: " + charts->folder.string());
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<ReportCommand>(app, "report", "Write one HTML file with charts, verdicts and failures")
      .option("runs", "", &ReportCommand::runs, "Run folders, or one folder of runs for their history")
      .option("--out", "FILE", &ReportCommand::out,
              "The file to write (default: report.html in the run's folder, or here for several runs)")
      .option("--margin", "PERCENT", &ReportCommand::margin, margin_help)
      .option("--expect", "FILE", &ReportCommand::expect, "A file of known failures, which the report marks")
      .option("--charts", "DIR", &ReportCommand::charts, "Save each chart as a file there too")
      .option("--chart-format", "svg|png", &ReportCommand::chart_format,
              "The format of the chart files (default svg)")
      .option("--demand", "RATE", &ReportCommand::demand,
              "Also size a fleet for this demand, as \"clrig size\" does")
      .with(add_size_options);
}

const RegisterSubcommand registration("report", define);

}  // namespace
}  // namespace clrig::report_command
