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

// "3 pass, 1 crash".
std::string outcomes_of(const CellTrials& cell) {
  std::map<Outcome, int> counts;
  for (const Trial* trial : cell.trials) ++counts[trial->outcome];
  Words parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  return join(parts);
}

std::vector<CellTrials> shown_cells(const Run& run) {
  return (count_hosts({&run, 1}) > most_hosts_shown ? group_by_model : group_by_cell)(run.cell_trials());
}

// The cell's axes, with its driver as one more.
Axes traits_of(const CellTrials& cell) {
  Axes axes = cell.first().axes;
  axes["driver"] = cell.first().driver.name;
  return axes;
}

using CellSet = std::set<const CellTrials*>;

// Names some of the cells: by the axes that they share if no other cell has those values, else one by one.
std::string describe_some(const CellSet& some, const std::vector<CellTrials>& cells) {
  const AxisSplit all(cells, traits_of);
  const Axes shared = AxisSplit(std::vector(some.begin(), some.end()), [](const CellTrials* cell) {
                        return traits_of(*cell);
                      }).shared();
  const auto has_them = [&](const CellTrials& cell) {
    return std::ranges::includes(traits_of(cell), shared);
  };
  if (std::ranges::count_if(cells, has_them) == std::ssize(some)) return all.own(shared);
  Words each;
  for (const CellTrials* cell : some) add_once(each, all.own(traits_of(*cell)));
  constexpr std::size_t most = 4;
  if (each.size() > most) {
    const std::size_t rest = each.size() - most + 1;
    each.resize(most - 1);
    each.push_back(fmt::format("and {} more", rest));
  }
  return join(each, "; ");
}

Words observations_in(const CellTrials& cell) {
  Words lines;
  for (const auto& [seen, count] : cell.observations()) lines.push_back(seen.message);
  return lines;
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

// Adds each distinct remark once, under the cells that it is about.
void add_remarks(Document& out, const std::vector<CellTrials>& cells, Words (*remarks_on)(const CellTrials&),
                 std::size_t most) {
  Words remarks;
  std::map<std::string, CellSet> places;
  for (const CellTrials& cell : cells) {
    for (const auto& remark : remarks_on(cell)) {
      if (!places.contains(remark)) remarks.push_back(remark);
      places[remark].insert(&cell);
    }
  }
  std::string above;
  for (const auto& remark : std::span(remarks).first(std::min(most, remarks.size()))) {
    const std::string where = describe_some(places[remark], cells);
    if (std::exchange(above, where) != where && !where.empty()) out.line(fmt::format("  {}:", where));
    out.line((where.empty() ? "  " : "    ") + remark);
  }
  if (remarks.size() > most)
    out.line(fmt::format("  And {} more, which the report has.", remarks.size() - most));
}

constexpr std::size_t most_remarks = 10;

// Whether the scenario's answer says how its trials ended, and so includes the diagnoses of its failures.
bool answers_by_outcome(const Conclusion& conclusion) {
  return !conclusion.question.empty() && conclusion.best_axis.empty();
}

bool answers_with_observations(const Conclusion& conclusion) {
  return answers_by_outcome(conclusion) && conclusion.if_passed.empty();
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
                  counted(cells.size(), "cell"), quoted_words({run.path})));
  out.table(table);
  // The cells that are unsupported are named at the end of the summary, so their reasons may be cut short.
  const auto reasons = std::ranges::stable_partition(
      warnings, [](const std::string& line) { return line.starts_with("Warning"); });
  const std::size_t left_out = reasons.size() - std::min(reasons.size(), most_remarks);
  warnings.resize(warnings.size() - left_out);
  add_some(out, warnings, "  ");
  if (left_out > 0) out.line(fmt::format("  And {} more, which the report has.", left_out));
}

// Says how one driver's trials of a scenario ended: "all 6 trials passed", or which of its cells failed.
std::string outcome_sentence(const std::vector<CellTrials>& cells, const Conclusion& conclusion) {
  CellTrials all;
  CellSet failing;
  for (const CellTrials& cell : cells) {
    all.trials.insert(all.trials.end(), cell.trials.begin(), cell.trials.end());
    if (cell.failures() > 0) failing.insert(&cell);
  }
  if (all.passed_or_failed() == 0) return "no answer, since no trial could run";
  const std::size_t idle = all.trials.size() - all.passed_or_failed();
  const std::string rest =
      idle > 0 ? fmt::format("; {} more could not run, so the answer is partial", idle) : "";
  if (failing.empty()) {
    return fmt::format("{} passed{}{}", counted(all.passed_or_failed(), "trial"),
                       conclusion.if_passed.empty() ? "" : ", and " + conclusion.if_passed, rest);
  }
  Words signatures;
  for (const auto& [signature, count] : all.signatures()) signatures.push_back(signature);
  const std::string where = describe_some(failing, cells);
  return fmt::format("{} of {} failed ({}){}{}", all.failures(), counted(all.passed_or_failed(), "trial"),
                     some_of(signatures, 2), where.empty() ? "" : ", with " + where, rest);
}

// Returns a line for each distinct answer, with the drivers that gave it.
Words outcome_answers(const std::vector<CellTrials>& cells, const Conclusion& conclusion) {
  std::map<std::string, std::vector<CellTrials>> by_driver;
  for (const CellTrials& cell : cells)
    by_driver[labelled(cell.first().driver.name, cell.first().emulated)].push_back(cell);
  std::map<std::string, Words> drivers;
  for (const auto& [driver, own] : by_driver) drivers[outcome_sentence(own, conclusion)].push_back(driver);
  Words lines;
  for (const auto& [sentence, names] : drivers)
    lines.push_back(fmt::format("{}{}: {}.", names.size() > 1 ? "Each of " : "", join(names), sentence));
  std::ranges::sort(lines);
  return lines;
}

// Returns a line for each sweep of the axis, with the value whose median rate is highest. A cell with a
// failure is never the best.
Words best_values(const Run& run, const std::vector<CellTrials>& cells, const std::string& axis) {
  const std::size_t hosts = count_hosts({&run, 1});
  const auto others = [&](const CellTrials& cell) {
    Axes axes = cell.first().axes;
    axes.erase(axis);
    axes["device"] = hosts > most_hosts_shown ? cell.models() : cell.device_ids();
    if (hosts <= most_hosts_shown) axes["host"] = cell.first().host;
    return axes;
  };
  std::map<std::pair<std::string, Axes>, std::map<double, const CellTrials*>> sweeps;
  for (const CellTrials& cell : cells) {
    const Metric* rate = run.rate_metric(cell.first().axes);
    const auto values = rate != nullptr ? cell.values(rate->name) : std::vector<double>{};
    if (!values.empty() && cell.failures() == 0)
      sweeps[{labelled(cell.first().driver.name, cell.first().emulated), others(cell)}][median(values)] =
          &cell;
  }
  Words lines;
  for (const auto& [key, sweep] : sweeps) {
    const auto& [highest, best] = *sweep.rbegin();
    const Metric* rate = run.rate_metric(best->first().axes);
    if (sweep.size() < 2 || rate == nullptr) continue;
    // Axes that are the same in all sweeps of this workload need not be named.
    std::vector<CellTrials> alike;
    const std::string workload = workload_in(key.second);
    std::ranges::copy_if(cells, std::back_inserter(alike),
                         [&](const CellTrials& cell) { return workload_in(cell.first().axes) == workload; });
    lines.push_back(fmt::format("{}, {}: the highest median is at {}={}, {} {}; the lowest is {}.", key.first,
                                trim(workload + ' ' + AxisSplit(alike, others).own(key.second)), axis,
                                to_text(best->first().axes.at(axis)), figure(highest), rate->unit,
                                figure(sweep.begin()->first)));
  }
  return lines;
}

void add_conclusion(Document& out, const Run& run, const Scenario& scenario,
                    const std::vector<CellTrials>& cells) {
  const Conclusion& conclusion = scenario.conclusion;
  if (conclusion.question.empty()) return;
  const bool by_outcome = answers_by_outcome(conclusion);
  Words answers =
      by_outcome ? outcome_answers(cells, conclusion) : best_values(run, cells, conclusion.best_axis);
  if (answers.empty()) return;
  if (!by_outcome && answers.size() > most_remarks) {
    answers[most_remarks - 1] =
        fmt::format("And {} more, which the report has.", answers.size() - most_remarks + 1);
    answers.resize(most_remarks);
  }
  out.paragraph(fmt::format("{} ({})", conclusion.question, scenario.name));
  out.list({answers.begin(), answers.end()});
  if (answers_with_observations(conclusion)) add_remarks(out, cells, observations_in, most_remarks);
  if (by_outcome) add_remarks(out, cells, failure_remarks, most_remarks);
  const bool failed = std::ranges::any_of(cells, [](const CellTrials& cell) { return cell.failures() > 0; });
  const bool ran =
      std::ranges::any_of(cells, [](const CellTrials& cell) { return cell.passed_or_failed() > 0; });
  const std::string& next = failed ? conclusion.next_if_failed : conclusion.next_if_passed;
  if (ran && !next.empty()) out.line("  Next: " + next + '.');
}

}  // namespace

void repeat_verdict(Document& out, const std::string& verdict) {
  if (height_of(out) > screen_lines / 2) out.paragraph(verdict);
}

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
  const auto cells = shown_cells(run);
  Document tables;
  for_each_group(cells, key, [&](const auto& some) { add_cell_table(tables, run, catalogue, some, hosts); });
  if (height_of(tables) <= screen_lines) {
    out.append(tables);
  } else {
    add_outcome_table(out, run, cells);
  }
}

void add_conclusions(Document& out, const Run& run, const Catalogue& catalogue) {
  const auto scenario_of = [](const CellTrials& cell) { return cell.first().scenario; };
  auto cells = shown_cells(run);
  std::ranges::stable_sort(cells, {}, scenario_of);
  for_each_group(cells, scenario_of, [&](const std::vector<CellTrials>& some) {
    add_conclusion(out, run, catalogue.scenario(scenario_of(some[0])), some);
  });
}

}  // namespace clrig
