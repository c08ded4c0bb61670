// The scenarios' questions and answers in a run's summary.
#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/compare/failures.hpp"
#include "harness/analysis/compare/hosts.hpp"
#include "harness/output/grouping.hpp"
#include "harness/report/cell_remarks.hpp"
#include "harness/report/sharing_ranking.hpp"
#include "harness/report/summaries.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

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

void add_sharing(Document& out, const Run& run) {
  const auto rankings = rank_sharing(run);
  for (const SharingRanking& ranking : std::span(rankings).first(std::min(rankings.size(), most_remarks))) {
    out.paragraph("Ways of sharing, fastest first: " + labelled(ranking.title, ranking.emulated));
    Table table({"sharing", ">workers", '>' + ranking.unit, ">p99 ms", ">host MiB", ">device MiB", ">J/step",
                 ">lost in a crash"});
    for (const SharingRow& row : ranking.rows) {
      table.add_strings({std::string(name_of(row.mode)), std::to_string(row.workers), figure(row.rate),
                         figure_or_blank(row.p99_ms), figure_or_blank(row.host_memory_mib),
                         figure_or_blank(row.device_memory_mib), figure_or_blank(row.joules_per_step),
                         std::to_string(row.lost_in_a_crash)});
    }
    out.table(table);
    out.line("  " + ranking.advice);
  }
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

void add_conclusions(Document& out, const Run& run, const Catalogue& catalogue) {
  const auto scenario_of = [](const CellTrials& cell) { return cell.first().scenario; };
  auto cells = shown_cells(run);
  std::ranges::stable_sort(cells, {}, scenario_of);
  for_each_group(cells, scenario_of, [&](const std::vector<CellTrials>& some) {
    add_conclusion(out, run, catalogue.scenario(scenario_of(some[0])), some);
  });
  add_sharing(out, run);
}

}  // namespace clrig
