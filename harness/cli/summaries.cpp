#include "harness/cli/summaries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/failures.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// Calls `print` with each stretch of items that have one key.
template <class T>
void for_each_stretch(const std::vector<T>& items, auto key, auto print) {
  for (auto first = items.begin(); first != items.end();) {
    const auto last =
        std::find_if(first, items.end(), [&](const T& item) { return key(item) != key(*first); });
    print(std::vector<T>(first, last));
    first = last;
  }
}

// A table's heading has the axes that all its rows share, and each row has the rest.
class AxisSplit {
 public:
  AxisSplit(const auto& rows, auto axes_of) : shared_(axes_of(rows.front())) {
    for (const auto& row : rows) {
      const Axes axes = axes_of(row);
      std::erase_if(shared_, [&](const auto& axis) {
        return !axes.contains(axis.first) || axes.at(axis.first) != axis.second;
      });
    }
  }
  [[nodiscard]] std::string shared() const { return to_text(shared_); }
  [[nodiscard]] std::string own(Axes axes) const {
    for (const auto& axis : shared_) axes.erase(axis.first);
    return to_text(axes);
  }

 private:
  Axes shared_;
};

std::string workload_in(const Axes& axes) {
  return axes.contains("workload") ? to_text(axes.at("workload")) : "";
}

std::string median_of(const CellTrials& cell, std::string_view metric) {
  const auto values = cell.values(metric);
  return values.empty() ? "" : figure(median(values));
}

std::string outcomes_of(const CellTrials& cell) {
  std::map<Outcome, int> counts;
  for (const Trial* trial : cell.trials) ++counts[trial->outcome];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  return join(parts);
}

void print_cell_table(const Run& run, const std::vector<CellTrials>& cells) {
  const Trial& first = cells[0].first();
  const AxisSplit split(cells, [](const CellTrials& cell) { return cell.first().axes; });
  say(fmt::format("\n{} {}\non {} ({}); medians of the trials that passed", first.scenario, split.shared(),
                  first.device.id, first.device.model));

  const Metric* own_unit = run.rate_metric(first.axes);
  const Metric rate = own_unit != nullptr ? *own_unit : Metric{};
  Table table({"", "driver", "devices", "trials", ">steps/s", '>' + rate.unit, ">p50 ms", ">p99 ms",
               ">fairness", ">start s"});
  std::vector<std::string> remarks;
  for (const auto& cell : cells) {
    const Trial& trial = cell.first();
    table.add({split.own(trial.axes), labelled(trial.driver.name, trial.emulated),
               trial.devices.size() > 1 ? std::to_string(trial.devices.size()) : "", outcomes_of(cell),
               median_of(cell, "throughput"), median_of(cell, rate.name), median_of(cell, "latency_p50_ms"),
               median_of(cell, "latency_p99_ms"), median_of(cell, "fairness"), median_of(cell, "startup_s")});
    for (const Trial* one : cell.trials) {
      for (const auto& warning : one->warnings) add_once(remarks, "warning: " + warning);
      if (one->outcome == Outcome::unsupported && one->failure)
        add_once(remarks, "unsupported: " + one->failure->message);
    }
  }
  table.print();
  for (const auto& remark : remarks) say("  " + remark);
}

std::string text_of(const std::optional<double>& value) {
  return value ? figure(*value) : "";
}

void print_comparison_table(const std::vector<Comparison>& rows) {
  const Comparison& first = rows[0];
  const AxisSplit split(rows, [](const Comparison& row) { return row.axes; });
  say(fmt::format("\n{} {} against {} {}{}\n{} {} on {}", first.candidate, first.candidate_version,
                  first.baseline, first.baseline_version, first.emulated ? " (emulated)" : "", first.scenario,
                  split.shared(), first.device.id));
  Table table({"", "metric", ">baseline", ">candidate", ">ratio",
               fmt::format("{}% interval", 100 * interval_confidence), "verdict", ""});
  for (const auto& row : rows) {
    if (row.metric == failure_rate_metric && row.baseline_value == 0 && row.candidate_value == 0) continue;
    table.add({split.own(row.axes), row.metric, text_of(row.baseline_value), text_of(row.candidate_value),
               text_of(row.ratio), row.low ? text_of(row.low) + " to " + text_of(row.high) : "",
               std::string(name_of(row.verdict)), row.reason});
  }
  table.print();
}

}  // namespace

std::string labelled(const std::string& driver, bool emulated) {
  return emulated ? driver + " (emulated)" : driver;
}

std::string describe_failure(Outcome outcome, const Failure& failure) {
  const std::string message = split(failure.message, '\n')[0];
  if (!is_failure(outcome)) return fmt::format("{}: {}", name_of(outcome), message);
  return fmt::format("{} in phase {}: {}", name_of(outcome), name_of(failure.phase), message);
}

void print_cells(const Run& run) {
  const auto key = [](const CellTrials& cell) {
    const Trial& trial = cell.first();
    return std::tuple(trial.scenario, workload_in(trial.axes), trial.host, trial.device.id);
  };
  for_each_stretch(group_by_cell(run.cell_trials()), key,
                   [&](const auto& cells) { print_cell_table(run, cells); });
}

void print_failures(const Run& run) {
  constexpr std::size_t most_places = 4;
  for (const auto& group : group_failures(run)) {
    say(fmt::format("\n{} ({})\n  {}", group.failure.signature, counted(group.count, "time"),
                    printable(describe_failure(group.example->outcome, group.failure))));
    if (const auto output = trim(group.failure.output); !output.empty())
      say("  last output: " + split(output, '\n').back());
    for (std::size_t i = 0; i < std::min(most_places, group.cells.size()); ++i) {
      const Trial& trial = group.cells[i].first();
      say(fmt::format("  {}: {}", labelled(trial.driver.name, trial.emulated), group.cells[i].title()));
    }
    if (group.cells.size() > most_places) say(fmt::format("  and {} more", group.cells.size() - most_places));
    if (const auto& evidence = group.example->evidence) say("  evidence: " + (run.path / *evidence).string());
  }
}

void print_analysis(const Analysis& analysis) {
  const auto key = [](const Comparison& row) {
    return std::tuple(row.baseline, row.candidate, row.scenario, workload_in(row.axes), row.device.id);
  };
  for_each_stretch(analysis.comparisons, key, print_comparison_table);
  say("");
  for (const auto& line : analysis.notes) say(line);
  for (const auto& line : analysis.findings) say("Finding: " + line);
  say(fmt::format("{} worse, {} better, {} same, {} inconclusive, at a margin of {}%.",
                  analysis.count(Verdict::worse), analysis.count(Verdict::better),
                  analysis.count(Verdict::same), analysis.count(Verdict::inconclusive),
                  analysis.margin_percent));
}

}  // namespace clrig
