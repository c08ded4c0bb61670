// The tables of cells in a run's summary.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/analysis/compare/failures.hpp"
#include "harness/analysis/compare/hosts.hpp"
#include "harness/output/grouping.hpp"
#include "harness/report/cell_remarks.hpp"
#include "harness/report/summaries.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string median_of(const CellTrials& cell, std::string_view metric) {
  const auto values = cell.values(metric);
  if (values.empty()) return "";
  const auto whole = [](double value) { return value == std::trunc(value); };
  return (cell.is_bounded(metric) ? "at least " : "") +
         (std::ranges::all_of(values, whole) ? fmt::format("{}", median(values)) : figure(median(values)));
}

// "3 pass, 1 crash".
std::string outcomes_of(const CellTrials& cell) {
  std::map<Outcome, int> counts;
  for (const Trial* trial : cell.trials) ++counts[trial->outcome];
  return join(map_to_vector(
      counts, [](const auto& one) { return fmt::format("{} {}", one.second, name_of(one.first)); }));
}

Words warnings_in(const CellTrials& cell) {
  Words lines;
  for (const Trial* trial : cell.trials) {
    for (const auto& warning : trial->warnings) add_once(lines, "Warning: " + warning);
    if (trial->outcome == Outcome::unsupported && trial->failure)
      add_once(lines, "Unsupported: " + trial->failure->message);
  }
  return lines;
}

// "cpu (EPYC)", "cpu (EPYC) at node7", or "H100 in 40 nodes".
std::string place_of(const std::vector<CellTrials>& cells, std::size_t hosts) {
  const Trial& first = cells[0].first();
  if (hosts <= most_hosts_shown)
    return fmt::format("{} ({}){}", first.device.id, first.device.model,
                       hosts > 1 ? " at " + printable(first.host) : "");
  std::set<std::string_view> names;
  for (const auto& cell : cells) {
    for (const Trial* trial : cell.trials) names.insert(trial->host);
  }
  return fmt::format("{} in {}", first.device.model, counted(names.size(), "node"));
}

// The driver's name, with its version if the table has another version of it.
std::string driver_of(const Trial& trial, const std::vector<CellTrials>& cells) {
  const bool ambiguous = std::ranges::any_of(cells, [&](const CellTrials& cell) {
    return cell.first().driver.name == trial.driver.name &&
           cell.first().driver.version != trial.driver.version;
  });
  return labelled(ambiguous ? trial.driver.name + ' ' + trial.driver.version : trial.driver.name,
                  trial.emulated);
}

void add_cell_table(Document& out, const Run& run, const Catalogue& catalogue,
                    const std::vector<CellTrials>& cells, std::size_t hosts) {
  const Trial& first = cells[0].first();
  const AxisSplit split(cells, [](const CellTrials& cell) { return cell.first().axes; });
  out.paragraph(case_title(first.scenario, split.shared()));
  out.line(fmt::format("on {}; medians of the trials that passed", place_of(cells, hosts)));

  auto columns = catalogue.scenario(first.scenario).columns;
  if (const Metric* rate = run.rate_metric(first.axes); rate != nullptr && first.axes.contains("workload"))
    columns.insert(columns.begin() + (columns.empty() ? 0 : 1), {rate->name, rate->unit});
  std::vector<std::string> headings{"", "driver", "devices", "trials"};
  for (const auto& column : columns) headings.push_back('>' + column.heading);
  Table table(headings);
  for (const auto& cell : cells) {
    const Trial& trial = cell.first();
    std::vector<std::string> row{split.own(trial.axes), driver_of(trial, cells),
                                 trial.devices.size() > 1 ? std::to_string(trial.devices.size()) : "",
                                 outcomes_of(cell)};
    const auto facts = cell.facts();
    for (const auto& [name, heading] : columns)
      row.push_back(facts.contains(name) ? facts.at(name) : median_of(cell, name));
    table.add_strings(row);
  }
  out.table(table);
  const std::size_t most = hosts > most_hosts_shown ? most_remarks : SIZE_MAX;
  const Conclusion& conclusion = catalogue.scenario(first.scenario).conclusion;
  if (!answers_with_observations(conclusion)) add_remarks(out, cells, observations_in, most);
  if (!answers_by_outcome(conclusion)) add_remarks(out, cells, failure_remarks, most);
  add_remarks(out, cells, warnings_in, most);
}

// Adds a row for each scenario and a column for each driver, and then the distinct warnings.
void add_outcome_table(Document& out, const Run& run, const std::vector<CellTrials>& cells) {
  Words drivers;
  Words warnings;
  std::map<std::string, std::map<std::string, CellTrials>> by_scenario;
  for (const CellTrials& cell : cells) {
    const Trial& trial = cell.first();
    const std::string driver = labelled(trial.driver.name, trial.emulated);
    add_once(drivers, driver);
    auto& trials = by_scenario[trial.scenario][driver].trials;
    trials.insert(trials.end(), cell.trials.begin(), cell.trials.end());
    for (const auto& line : warnings_in(cell)) add_once(warnings, line);
  }
  Table table(drivers);
  table.headings.insert(table.headings.begin(), "scenario");
  for (auto& [scenario, by_driver] : by_scenario) {
    Words row{scenario};
    for (const auto& driver : drivers) row.push_back(outcomes_of(by_driver[driver]));
    table.add_strings(row);
  }
  out.paragraph(
      fmt::format("Trials of {}. The figures are in the report, and in \"clrig export {} --format csv\".",
                  counted(cells.size(), "cell"), quoted_words({run.path.string()})));
  out.table(table);
  // The cells that are unsupported are named at the end of the summary, so their reasons may be cut short.
  const auto reasons = std::ranges::stable_partition(
      warnings, [](const std::string& line) { return line.starts_with("Warning"); });
  const std::size_t reason_count = reasons.size();
  warnings.resize(warnings.size() - reason_count + std::min(reason_count, most_remarks));
  add_some(out, warnings, "  ");
  add_rest_count(out, reason_count, most_remarks, "  ");
}

}  // namespace

void add_cells(Document& out, const Run& run, const Catalogue& catalogue) {
  const std::size_t hosts = count_hosts({&run, 1});
  const bool by_model = hosts > most_hosts_shown;
  const auto key = [&](const CellTrials& cell) {
    const Trial& trial = cell.first();
    return std::tuple(trial.scenario, workload_in(trial.axes), by_model ? "" : trial.host,
                      by_model ? trial.device.model : trial.device.id);
  };
  const auto cells = shown_cells(run);
  Document tables;
  for_each_group(cells, key, [&](const auto& some) { add_cell_table(tables, run, catalogue, some, hosts); });
  if (height_of(tables) <= screen_lines) {
    out.append(tables);
  } else {
    add_outcome_table(out, run, cells);
  }
}

}  // namespace clrig
