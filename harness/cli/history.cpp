#include "harness/analysis/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/history/sentences.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/history_folder.hpp"
#include "harness/report/summaries.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::history_command {
namespace {

struct HistoryCommand {
  std::string folder;
  std::optional<std::string> margin;
  std::optional<std::string> expect;
  bool json = false;
};

using namespace history;

std::string figure_if(const std::optional<double>& value) {
  return value ? figure(*value) : "";
}

// Changes that came with one run and one driver are told together.
void print_changes(const std::vector<ChangePoint>& changes, bool confirmed) {
  std::vector<std::string> headings;
  std::map<std::string, Table> tables;
  for (const ChangePoint& change : changes) {
    std::string heading =
        '\n' + printable(fmt::format("{} at {}, in {}", confirmed ? "Change" : "Unconfirmed change",
                                     change.after.edge.started, change.after.edge.run));
    for (const auto& cause : causes_of(change)) heading += "\n  " + printable(cause);
    add_once(headings, heading);
    const Table empty({"", "metric", ">before", ">after", ">ratio",
                       fmt::format("{}% interval", 100 * interval_confidence), ">runs", ""});
    tables.try_emplace(heading, empty)
        .first->second.add(
            {confirmed ? state_of(change) : fmt::format("{}?", name_of(change.verdict)),
             change.signature.value_or(change.name.metric), text_of(change.before, change),
             text_of(change.after, change), figure_if(change.ratio),
             change.low && change.high ? figure_if(change.low) + " to " + figure_if(change.high) : "",
             fmt::format("{}+{}", change.before.runs, change.after.runs), change.name.title()});
  }
  for (const auto& heading : headings) {
    print_lines(heading);
    tables.at(heading).print();
  }
}

void print_trends(const std::vector<Trend>& trends) {
  if (trends.empty()) return;
  print_line("\nTrends");
  Table table(
      {"", "metric", ">in all", ">runs", ">per 30 days", ">per 100 runs", "from", "to", "driver", ""});
  const auto percent = [](std::optional<double> value) {
    return value ? fmt::format("{:+.1f}%", *value) : "";
  };
  const auto day = [](const history::RunPosition& moment) {
    return moment.started.substr(0, moment.started.find('T'));
  };
  for (const Trend& trend : trends) {
    std::vector<std::string> drivers{text_of(trend.first.driver)};
    add_once(drivers, text_of(trend.last.driver));
    table.add({state_of(trend), trend.name.metric, percent(100 * (trend.ratio - 1)),
               std::to_string(trend.runs), percent(trend.percent_per_30_days),
               percent(trend.percent_per_100_runs), day(trend.first), day(trend.last), join(drivers, " to "),
               trend.name.title()});
  }
  table.print();
}

void print_failing(const char* heading, const std::vector<FlakyCell>& cells) {
  if (cells.empty()) return;
  print_line(fmt::format("\n{}", heading));
  Table table({"signature", ">trials", fmt::format("{}% interval", 100 * interval_confidence), ">runs",
               "last in", "driver", ""});
  for (const FlakyCell& cell : cells) {
    table.add({cell.signature, fmt::format("{} of {}", cell.failures, cell.trials),
               fmt::format("{:.3g}% to {:.3g}%", 100 * cell.low, 100 * cell.high),
               fmt::format("{} of {}", cell.failed_runs, cell.runs), cell.last.run, text_of(cell.last.driver),
               cell.name.title()});
  }
  table.print();
}

void print_history(const History& history) {
  print_line(answer_of(history));
  print_line(totals_of(history));
  print_failing("Wrong results", history.wrong_results);
  print_changes(history.change_points, true);
  print_changes(history.unconfirmed, false);
  print_trends(history.trends);
  print_failing("Flaky", history.flaky);
  if (!history.gaps.empty() || !history.cannot_tell.empty() || !history.notes.empty()) print_line("");
  print_some(history.gaps, "Not tested: ");
  print_some(history.cannot_tell, "Cannot tell: ");
  for (const auto& line : history.notes) print_line(line);
}

Exit execute(const HistoryCommand& command) {
  const double margin_percent = margin_percent_of(command.margin);
  if (std::error_code ignored; !fs::is_directory(command.folder, ignored))
    throw UsageError(command.folder + " is not a folder; give one that has runs in it");
  RunSearch search{RunArchive(read_expectations(command.expect))};
  read_runs_under(command.folder, search);
  if (!search.found_run && search.skipped.empty()) {
    throw UsageError(
        fmt::format("{} has no runs: expected folders with a {} in them, as `clrig run --out` makes",
                    command.folder, manifest_file));
  }
  History history = history_of(search.archive, margin_percent);
  history.skipped = search.skipped;
  std::ranges::copy(newer_empty_runs(search), std::back_inserter(history.skipped));
  if (command.json) {
    emit(dump(encode(history), 2) + '\n');
  } else {
    print_history(history);
  }
  for (const auto& reason : history.skipped) print_error("skipped: " + reason);
  if (history.verdict() == history::HistoryVerdict::worse) return Exit::finding;
  if (!history.skipped.empty())
    throw std::runtime_error("this history clears nothing until what was skipped is mended or moved away");
  if (history.series.empty()) throw std::runtime_error("no trial in " + command.folder + " passed or failed");
  if (history.verdict() == history::HistoryVerdict::incomplete)
    throw std::runtime_error(history.gaps.front());
  return history.verdict() == history::HistoryVerdict::cleared ? Exit::ok : Exit::undecided;
}

void define(const Parser& app) {
  Subcommand<HistoryCommand>(app, "history", "Find trends, changes and flaky cells in a folder of runs")
      .option("folder", "", &HistoryCommand::folder, "A folder with runs in it, at any depth")
      .option("--margin", "PERCENT", &HistoryCommand::margin, margin_help)
      .option("--expect", "FILE", &HistoryCommand::expect, expect_help)
      .flag("--json", &HistoryCommand::json, json_help);
}

const RegisterSubcommand registration("history", define);

}  // namespace
}  // namespace clrig::history_command
