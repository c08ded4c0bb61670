#include "harness/history/history.hpp"

#include <fmt/format.h>

#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/protocol/words.hpp"
#include "harness/results/reader.hpp"
#include "harness/support/text.hpp"

namespace clrig::history_command {
namespace {

struct HistoryCommand {
  std::string folder;
  std::optional<std::string> margin;
  bool json = false;
};

using namespace history;

struct Search {
  Archive archive;
  std::vector<std::string> skipped;
  // Links are followed, and may lead in a circle.
  std::set<fs::path> visited;
  bool found_run = false;
};

void read_runs_under(const fs::path& folder, Search& search) {
  std::set<fs::path> inner;
  try {
    if (!search.visited.insert(fs::canonical(folder)).second) return;
    const bool is_run = fs::exists(folder / manifest_file) || fs::exists(folder / journal_file);
    for (const auto& entry : fs::directory_iterator(folder)) {
      std::error_code ignored;
      if (entry.is_directory(ignored) && !(is_run && entry.path().filename() == evidence_folder))
        inner.insert(entry.path());
    }
    search.found_run = search.found_run || is_run;
    if (is_run) search.archive.add(read_run(folder));
  } catch (const fs::filesystem_error& error) {
    search.skipped.push_back(fmt::format("{}: {}", folder.string(), error.code().message()));
  } catch (const std::runtime_error& error) {
    search.skipped.emplace_back(error.what());
  }
  // Links last, so that a run goes by its own name and not by "latest".
  for (const bool links : {false, true}) {
    for (const auto& path : inner) {
      if (fs::is_symlink(path) == links) read_runs_under(path, search);
    }
  }
}

std::string text_of(const DriverName& driver) {
  return driver.version.empty() ? driver.name : driver.name + ' ' + driver.version;
}

std::string text_of(const Plateau& side, const ChangePoint& change) {
  if (change.signature) return fmt::format("{:.3g}%", 100 * side.value);
  return (side.lower_bound ? "at least " : "") + figure(side.value);
}

std::string state_of(const auto& finding) {
  if (finding.verdict != Verdict::worse) return std::string(name_of(finding.verdict));
  if (finding.ended) return "worse, no longer run";
  if constexpr (requires { finding.ends_blip; }) {
    if (finding.ends_blip) return "back from a brief gain";
  }
  return finding.stands ? "worse, stands" : "worse, since undone";
}

std::string cause_of(const ChangePoint& change) {
  const std::string driver = text_of(change.after.edge.driver);
  std::string text = change.driver_changed
                         ? fmt::format("  {} came in, after {}", driver, text_of(change.before.edge.driver))
                         : fmt::format("  the driver's version did not change: {}", driver);
  if (!change.driver_changed &&
      (change.before.edge.driver.version.empty() || change.after.edge.driver.version.empty()))
    text = fmt::format("  whether the version of {} changed is not known", change.after.edge.driver.name);
  for (const auto& [what, before, after] : change.also_changed)
    text += fmt::format("\n  {} changed from \"{}\" to \"{}\"", what, before, after);
  return text;
}

// Changes that came with one run and one driver are told together.
void print_changes(const std::vector<ChangePoint>& changes, bool confirmed) {
  std::vector<std::string> headings;
  std::map<std::string, Table> tables;
  for (const ChangePoint& change : changes) {
    const std::string heading =
        fmt::format("\n{} at {}, in {}\n{}", confirmed ? "Change" : "Unconfirmed change",
                    change.after.edge.started, change.after.edge.run, cause_of(change));
    add_once(headings, heading);
    const Table empty({"", "metric", ">before", ">after", ">ratio",
                       fmt::format("{}% interval", 100 * interval_confidence), ">runs", ""});
    tables.try_emplace(heading, empty)
        .first->second.add(
            {confirmed ? state_of(change) : fmt::format("{}?", name_of(change.verdict)),
             change.signature.value_or(change.name.metric), text_of(change.before, change),
             text_of(change.after, change), change.ratio ? figure(*change.ratio) : "",
             change.low && change.high ? figure(*change.low) + " to " + figure(*change.high) : "",
             fmt::format("{}+{}", change.before.runs, change.after.runs), change.name.title()});
  }
  for (const auto& heading : headings) {
    say(heading);
    tables.at(heading).print();
  }
}

void print_trends(const std::vector<Trend>& trends) {
  if (trends.empty()) return;
  say("\nTrends");
  Table table(
      {"", "metric", ">in all", ">runs", ">per 30 days", ">per 100 runs", "from", "to", "driver", ""});
  const auto percent = [](std::optional<double> value) {
    return value ? fmt::format("{:+.1f}%", *value) : "";
  };
  const auto day = [](const history::Moment& moment) {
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

void print_flaky(const std::vector<FlakyCell>& cells) {
  if (cells.empty()) return;
  say("\nFlaky");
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

std::string answer_of(const History& history) {
  if (const std::size_t standing = history.standing(); standing > 0)
    return fmt::format("{} for the worse still {}.", counted(standing, "change"),
                       standing == 1 ? "stands" : "stand");
  if (std::ranges::count(history.unconfirmed, Verdict::worse, &ChangePoint::verdict) > 0)
    return "The newest runs look worse, but are too few to be sure. `clrig compare` judges one run by its "
           "trials.";
  const std::size_t too_short = history.too_short();
  const auto is_judged = [](const SeriesRow& row) {
    return !row.too_short && !row.ended && row.name.metric != failure_rate_metric;
  };
  if (history.series.empty()) return "Nothing was judged.";
  if (too_short > 0 && std::ranges::none_of(history.series, is_judged))
    return "Too few runs to show a change in speed.";
  return too_short > 0 ? "No change for the worse stands, but some series are too short to show one."
                       : "No change for the worse stands.";
}

void print_history(const History& history) {
  say(answer_of(history));
  const bool emulated =
      std::ranges::any_of(history.series, [](const SeriesRow& row) { return row.name.emulated; });
  say(fmt::format("{}, {} series{}: {}, {}, {} flaky, at a margin of {}%.", counted(history.runs, "run"),
                  history.series.size(), emulated ? " (with emulated trials)" : "",
                  counted(history.change_points.size(), "change point"),
                  counted(history.trends.size(), "trend"), history.flaky.size(), history.margin_percent));
  print_changes(history.change_points, true);
  print_changes(history.unconfirmed, false);
  print_trends(history.trends);
  print_flaky(history.flaky);
  if (!history.notes.empty()) say("");
  for (const auto& line : history.notes) say(line);
}

Exit execute(const HistoryCommand& command) {
  const double margin_percent = margin_percent_of(command.margin);
  if (std::error_code ignored; !fs::is_directory(command.folder, ignored))
    throw UsageError(command.folder + " is not a folder; give one that has runs in it");
  Search search;
  read_runs_under(command.folder, search);
  if (!search.found_run && search.skipped.empty()) {
    throw UsageError(
        fmt::format("{} has no runs: expected folders with a {} in them, as `clrig run --out` makes",
                    command.folder, manifest_file));
  }
  History history = history_of(search.archive, margin_percent);
  history.skipped = search.skipped;
  if (command.json) {
    emit(dump(encode(history), 2) + '\n');
  } else {
    print_history(history);
  }
  for (const auto& reason : history.skipped) complain("skipped: " + reason);
  if (history.standing() > 0) return Exit::finding;
  if (!history.skipped.empty())
    throw std::runtime_error("this history clears nothing until what was skipped is mended or moved away");
  if (history.series.empty()) throw std::runtime_error("no trial in " + command.folder + " passed or failed");
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<HistoryCommand>(app, "history", "Find trends, changes and flaky cells in a folder of runs")
      .option("folder", "", &HistoryCommand::folder, "A folder with runs in it, at any depth")
      .option("--margin", "PERCENT", &HistoryCommand::margin, margin_help)
      .flag("--json", &HistoryCommand::json, json_help);
}

const RegisterSubcommand registration("history", define);

}  // namespace
}  // namespace clrig::history_command
