// Each cell's outcomes and figures.
#include <algorithm>

#include "harness/analysis/sizing/evidence.hpp"
#include "harness/report/html/curves.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/util/containers.hpp"

namespace clrig::report {
namespace {

// A limit is needed, because each trial may have a remark with a number of its own.
constexpr std::size_t most_remarks = 10;

// A trial that failed in ordinary use has that basis in place of its cell's.
std::optional<Basis> basis_in(const CellTrials& cell) {
  const auto unfailed = std::ranges::find_if_not(cell.trials, is_failure, &Trial::outcome);
  return (unfailed != cell.trials.end() ? **unfailed : cell.first()).basis;
}

std::vector<std::string> first_few(std::vector<std::string> lines) {
  if (const std::size_t size = lines.size(); size > most_remarks + 1) {
    lines.resize(most_remarks);
    lines.push_back("and " + grouped(size - most_remarks) + " more");
  }
  return lines;
}

std::vector<std::string> warnings_in(const CellTrials& cell) {
  std::vector<std::string> warnings;
  std::set<std::string_view> said;
  const auto add = [&](const std::string& line) {
    if (said.insert(line).second) warnings.push_back(line);
  };
  for (const Trial* trial : cell.trials) {
    std::ranges::for_each(trial->warnings, add);
    if (trial->outcome == Outcome::unsupported && trial->failure) add(trial->failure->message);
  }
  return first_few(std::move(warnings));
}

Json figures_in(const CellTrials& cell, const Run& run) {
  const Metric* rate = run.rate_metric(cell.first().axes);
  Json metrics = Json::object();
  for (const Metric& metric : run.manifest.metrics) {
    const auto values = cell.values(metric.name);
    if (values.empty()) continue;
    const auto [min, max] = std::ranges::minmax(values);
    Json& summary = metrics[metric.name] = {{"median", median(values)},
                                            {"min", min},
                                            {"max", max},
                                            {"n", values.size()},
                                            {"lower_bound", cell.is_bounded(metric.name)}};
    if (!metric.judged && &metric != rate) continue;
    if (const auto interval = interval_of_median(cell, metric.name))
      summary["interval"] = {{"low", interval->low}, {"high", interval->high}};
  }
  return metrics;
}

Json ceiling_model(const CellTrials& ceiling, const Trial& point) {
  const Trial& own = ceiling.first();
  const std::string& metric = scenario_or_blank(own.scenario).report.ceiling_metric;
  const bool same_work = sizing::job_of(own.axes) == sizing::job_of(point.axes);
  return {{"processes", median(ceiling.values(metric))},
          {"lower_bound", ceiling.is_bounded(metric)},
          {"other_work", same_work ? "" : to_text(sizing::job_of(own.axes))}};
}

Json cell_model(const ShownCell& shown, const CurveMarks& marks, int priority, const ReportInput& input) {
  const CellTrials& cell = shown.cell;
  const Trial& first = cell.first();
  const Run& run = input.request.runs[shown.run];
  const Labels& labels = input.labels[shown.run];
  std::map<std::string, int> outcomes;
  for (const Trial* trial : cell.trials) ++outcomes[std::string(name_of(trial->outcome))];
  Json observed = Json::array();
  for (const auto& [seen, count] : cell.observations()) {
    if (observed.size() == most_remarks) break;
    observed.push_back(encode(seen));
    observed.back()["count"] = count;
  }
  const Metric* rate = run.rate_metric(first.axes);
  return {{"run", shown.run},
          {"series", shown.series},
          {"scenario", first.scenario},
          {"axes", encode(first.axes)},
          {"host", labels.host(first)},
          {"driver", encode(first.driver)},
          {"device", encode(labels.device(first))},
          {"device_count", first.devices.size()},
          {"emulated", std::ranges::any_of(cell.trials, &Trial::emulated)},
          {"priority", priority},
          {"basis", encode(basis_in(cell))},
          {"trials", cell.trials.size()},
          {"outcomes", outcomes},
          {"rate_metric", rate != nullptr ? rate->name : ""},
          {"metrics", figures_in(cell, run)},
          {"best_by", encode(marks.best_by)},
          {"best_is_clear", marks.best_is_clear},
          {"ceiling", marks.ceiling != nullptr ? ceiling_model(marks.ceiling->cell, first) : Json()},
          {"observed", observed},
          {"remarks", first_few(failure_remarks(cell))},
          {"facts", cell.facts()},
          {"warnings", warnings_in(cell)}};
}

// Each case's priority for a place on the page: 3 if it got worse, 2 if it fails, 1 if it changed otherwise.
std::vector<int> priorities_in(const ReportInput& input) {
  std::vector<int> priorities(input.cases());
  for (const ShownCell& shown : input.cells) {
    if (shown.cell.failures() > 0) priorities[shown.case_number] = 2;
  }
  if (!input.analysis) return priorities;
  for (const Comparison& row : input.analysis->comparisons) {
    int& priority = priorities[input.case_of(row)];
    if (row.verdict == Verdict::worse) priority = 3;
    if (row.verdict == Verdict::better || row.probably_worse) priority = std::max(priority, 1);
  }
  return priorities;
}

}  // namespace

Json cells_model(Page& page) {
  const ReportInput& input = page.input;
  const auto priorities = priorities_in(input);
  auto marks = curve_marks(input);
  const auto chosen = chosen_by(input.cells, page.limits.cells, [&](const ShownCell& shown) {
    // Of many runs, the last two say most. The cells of a case stay together.
    const bool is_old = shown.run + 2 < input.request.runs.size();
    return std::tuple(is_old, -priorities[shown.case_number], shown.case_number);
  });
  page.omissions.add(
      "cells", chosen.size(), input.cells.size(),
      "cells are in the tables and charts: first those that got worse, and then those that fail.",
      input.export_command());
  return map_to_vector(chosen, [&](const ShownCell* shown) {
    return cell_model(*shown, marks[shown], priorities[shown->case_number], input);
  });
}

}  // namespace clrig::report
