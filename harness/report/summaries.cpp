#include "harness/report/summaries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "harness/analysis/compare/failures.hpp"
#include "harness/analysis/compare/hosts.hpp"
#include "harness/output/grouping.hpp"
#include "harness/stats/statistics.hpp"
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

std::string outcomes_of(const CellTrials& cell) {
  std::map<Outcome, int> counts;
  for (const Trial* trial : cell.trials) ++counts[trial->outcome];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  return join(parts);
}

// Some of a table's cells: by what they share if no other has it all, and else one by one.
std::string describe_some(const std::set<const CellTrials*>& some, const std::vector<CellTrials>& cells) {
  const auto traits = [](const CellTrials& cell) {
    Axes axes = cell.first().axes;
    axes["driver"] = cell.first().driver.name;
    return axes;
  };
  const AxisSplit table(cells, traits);
  const Axes shared = AxisSplit(std::vector(some.begin(), some.end()), [&](const CellTrials* cell) {
                        return traits(*cell);
                      }).shared();
  const auto has_them = [&](const CellTrials& cell) { return std::ranges::includes(traits(cell), shared); };
  if (std::ranges::count_if(cells, has_them) == std::ssize(some)) return table.own(shared);
  std::vector<std::string> each;
  each.reserve(some.size());
  for (const CellTrials* cell : some) each.push_back(table.own(traits(*cell)));
  return join(each, "; ");
}

// What was observed and what to beware of, each once.
void add_remarks(Document& out, const std::vector<CellTrials>& cells, std::size_t most) {
  std::vector<std::string> remarks;
  std::map<std::string, std::set<const CellTrials*>> places;
  for (const auto& cell : cells) {
    const auto add = [&](const std::string& remark) {
      if (!places.contains(remark)) remarks.push_back(remark);
      places[remark].insert(&cell);
    };
    for (const auto& [seen, count] : cell.observations()) add(seen.message);
    for (const auto& remark : failure_remarks(cell)) add(remark);
    for (const Trial* trial : cell.trials) {
      for (const auto& warning : trial->warnings) add("Warning: " + warning);
      if (trial->outcome == Outcome::unsupported && trial->failure)
        add("Unsupported: " + trial->failure->message);
    }
  }
  for (const auto& remark : std::span(remarks).first(std::min(most, remarks.size()))) {
    const std::string where = describe_some(places[remark], cells);
    if (!where.empty()) out.line(fmt::format("  {}:", where));
    out.line((where.empty() ? "  " : "    ") + remark);
  }
  if (remarks.size() > most)
    out.line(fmt::format("  And {} more, which the trials have.", remarks.size() - most));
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

// With its version, if the table has another.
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
  constexpr std::size_t most_remarks = 10;
  add_remarks(out, cells, hosts > most_hosts_shown ? most_remarks : SIZE_MAX);
}

std::string title_among(std::size_t hosts, const CellTrials& cell) {
  const Trial& trial = cell.first();
  const std::string title = hosts > most_hosts_shown && trial.scenario != discovery_scenario
                                ? title_of({trial.scenario, trial.axes}, {cell.models()})
                                : cell.title();
  return hosts > 1 ? title + " at " + hosts_of(cell.trials, 3) : title;
}

}  // namespace

void add_some(Document& out, const std::vector<std::string>& lines, const std::string& label) {
  constexpr std::size_t most = 100;
  for (const auto& line : std::span(lines).first(std::min(most, lines.size()))) out.line(label + line);
  if (lines.size() > most) out.line(fmt::format("And {} more, which --json has.", lines.size() - most));
}

void add_cells(Document& out, const Run& run, const Catalogue& catalogue) {
  const std::size_t hosts = count_hosts({&run, 1});
  const bool by_model = hosts > most_hosts_shown;
  const auto key = [&](const CellTrials& cell) {
    const Trial& trial = cell.first();
    return std::tuple(trial.scenario, workload_in(trial.axes), by_model ? "" : trial.host,
                      by_model ? trial.device.model : trial.device.id);
  };
  for_each_stretch((by_model ? group_by_model : group_by_cell)(run.cell_trials()), key,
                   [&](const auto& cells) { add_cell_table(out, run, catalogue, cells, hosts); });
}

void add_failures(Document& out, const Run& run, const Expectations& expectations) {
  constexpr std::size_t most_places = 4;
  const std::size_t hosts = count_hosts({&run, 1});
  std::optional<BasisKind> basis_kind;
  for (const auto& group : group_failures(run)) {
    if (std::exchange(basis_kind, group.basis_kind) != group.basis_kind && group.basis_kind)
      out.paragraph(fmt::format("{}:", heading_of(*group.basis_kind)));
    out.paragraph(fmt::format("{} ({})", group.failure.signature, counted(group.count, "time")));
    out.line("  " + describe_failure(group.example->outcome, group.failure));
    if (const auto output = trim(group.failure.output); !output.empty())
      out.line("  last output: " + split(output, '\n').back());
    for (std::size_t i = 0; i < std::min(most_places, group.cells.size()); ++i) {
      const Trial& trial = group.cells[i].first();
      const auto known = reason_for_failures(group.cells[i], expectations);
      out.line(fmt::format("  {}: {}{}", labelled(trial.driver.name, trial.emulated),
                           title_among(hosts, group.cells[i]), known ? "; known: " + *known : ""));
    }
    if (group.cells.size() > most_places)
      out.line(fmt::format("  and {} more", group.cells.size() - most_places));
    if (const auto& evidence = group.example->evidence)
      out.line("  evidence: " + (run.path / *evidence).string());
  }
}

}  // namespace clrig
