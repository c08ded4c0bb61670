#include "harness/report/history_text.hpp"

#include <fmt/format.h>

#include "harness/analysis/history/sentences.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::history {
namespace {

// Changes that came with the same run and driver share a table.
void add_changes(Document& out, const std::vector<ChangePoint>& changes, bool confirmed) {
  const Words columns{"",       "metric", ">before",
                      ">after", ">ratio", fmt::format("{}% interval", 100 * interval_confidence),
                      ">runs",  ""};
  Words headings;
  std::map<std::string, Table> tables;
  for (const ChangePoint& change : changes) {
    std::string heading =
        '\n' + printable(fmt::format("{} at {}, in {}", confirmed ? "Change" : "Unconfirmed change",
                                     change.after.edge.started, change.after.edge.run));
    for (const auto& cause : causes_of(change)) heading += "\n  " + printable(cause);
    add_once(headings, heading);
    tables.try_emplace(heading, columns)
        .first->second.add(
            {confirmed ? state_of(change) : fmt::format("{}?", name_of(change.verdict)),
             change.signature.value_or(change.name.metric), text_of(change.before, change),
             text_of(change.after, change), figure_or_blank(change.ratio),
             change.low && change.high ? figure_or_blank(change.low) + " to " + figure_or_blank(change.high)
                                       : "",
             fmt::format("{}+{}", change.before.runs, change.after.runs), change.name.title()});
  }
  for (const auto& heading : headings) {
    out.verbatim(heading);
    out.table(tables.at(heading));
  }
}

void add_trends(Document& out, const std::vector<Trend>& trends) {
  if (trends.empty()) return;
  out.paragraph("Trends");
  Table table(
      {"", "metric", ">in all", ">runs", ">per 30 days", ">per 100 runs", "from", "to", "driver", ""});
  const auto percent = [](std::optional<double> value) {
    return value ? fmt::format("{:+.1f}%", *value) : "";
  };
  const auto day = [](const RunPosition& position) {
    return position.started.substr(0, position.started.find('T'));
  };
  for (const Trend& trend : trends) {
    Words drivers{text_of(trend.first.driver)};
    add_once(drivers, text_of(trend.last.driver));
    table.add({state_of(trend), trend.name.metric, percent(100 * (trend.ratio - 1)),
               std::to_string(trend.runs), percent(trend.percent_per_30_days),
               percent(trend.percent_per_100_runs), day(trend.first), day(trend.last), join(drivers, " to "),
               trend.name.title()});
  }
  out.table(table);
}

void add_failing(Document& out, const char* heading, const std::vector<FlakyCell>& cells) {
  if (cells.empty()) return;
  out.paragraph(heading);
  Table table({"signature", ">trials", fmt::format("{}% interval", 100 * interval_confidence), ">runs",
               "last in", "driver", ""});
  for (const FlakyCell& cell : cells) {
    table.add({cell.signature, fmt::format("{} of {}", cell.failures, cell.trials),
               fmt::format("{:.3g}% to {:.3g}%", 100 * cell.low, 100 * cell.high),
               fmt::format("{} of {}", cell.failed_runs, cell.runs), cell.last.run, text_of(cell.last.driver),
               cell.name.title()});
  }
  out.table(table);
}

}  // namespace

Document document_of(const History& history) {
  Document out{.json = encode(history)};
  out.line(answer_of(history));
  out.line(totals_of(history));
  add_failing(out, "Wrong results", history.wrong_results);
  add_changes(out, history.change_points, true);
  add_changes(out, history.unconfirmed, false);
  add_trends(out, history.trends);
  add_failing(out, "Flaky", history.flaky);
  if (!history.gaps.empty() || !history.cannot_tell.empty() || !history.notes.empty()) out.blank();
  add_some(out, history.gaps, "Not tested: ");
  add_some(out, history.cannot_tell, "Cannot tell: ");
  for (const auto& line : history.notes) out.line(line);
  repeat_verdict(out, answer_of(history));
  return out;
}

}  // namespace clrig::history
