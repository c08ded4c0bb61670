// The matrix of scenarios by driver version, one for each device model.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/report/html/sections.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/util/containers.hpp"

namespace clrig::report {
namespace {

// The results of one scenario under one driver.
struct Square {
  std::size_t cells = 0;
  std::size_t failing = 0;
  std::size_t known = 0;
  std::size_t passing = 0;
  std::size_t broken = 0;
  // The failed trials, out of all trials of the failing cells.
  Count trials{0, 0};
  std::set<Outcome> failures;
  // The cases that have each verdict in some metric.
  std::map<Verdict, std::set<std::size_t>> verdicts;
  bool emulated = false;

  void add(const CellTrials& cell, const Expectations& expectations) {
    ++cells;
    for (const Trial* trial : cell.trials) {
      if (is_failure(trial->outcome)) failures.insert(trial->outcome);
      emulated = emulated || trial->emulated;
    }
    if (cell.failures() > 0) {
      ++failing;
      trials = {trials.hits + cell.failures(), trials.of + cell.passed_or_failed()};
      if (reason_for_failures(cell, expectations)) ++known;
    } else if (cell.count(Outcome::harness_error) > 0) {
      ++broken;
    } else if (cell.count(Outcome::pass) > 0) {
      ++passing;
    }
  }
  // As in the headline, a case is worse or better if any metric is. It is the same only if all its metrics
  // are.
  [[nodiscard]] std::size_t cases_that_are(Verdict verdict) const {
    if (!verdicts.contains(verdict)) return 0;
    std::set<std::size_t> cases = verdicts.at(verdict);
    for (const auto& [other, others] : verdicts) {
      const bool overrides = verdict == Verdict::same
                                 ? other != verdict
                                 : verdict == Verdict::inconclusive && other == Verdict::worse;
      if (!overrides) continue;
      for (const std::size_t number : others) cases.erase(number);
    }
    return cases.size();
  }
  [[nodiscard]] bool has_problem() const { return failing > 0 || verdicts.contains(Verdict::worse); }
};

struct GridColumn {
  std::string series;
  DriverName driver;
  std::size_t run = 0;
  bool baseline = false;
};

// A scenario, and for a scaling sweep its workload too.
using RowHeading = std::pair<std::string, std::string>;

RowHeading heading_for(const std::string& scenario, const Axes& axes) {
  if (!scenario_or_blank(scenario).report.is_scaling_sweep) return {scenario, ""};
  return {scenario, axes.contains(command_axis) ? to_text(axes.at(command_axis)) : work_in(axes)};
}

struct Grid {
  std::map<std::string, GridColumn> columns;
  // Each row's squares, by series.
  std::map<RowHeading, std::map<std::string, Square>> rows;
};

bool row_has_problem(const decltype(Grid::rows)::value_type& row) {
  return std::ranges::any_of(row.second, [](const auto& one) { return one.second.has_problem(); });
}

Json square_model(const Square& square) {
  Json marks = Json::array();
  const auto add = [&](const char* kind, std::size_t count, const std::string& text) {
    if (count > 0) marks.push_back({{"kind", kind}, {"text", text}});
  };
  const auto share = [&](std::size_t count, const char* alone, const char* some) {
    if (count == 2 && square.cells == 2) return fmt::format("both {}", some);
    if (count == square.cells) return count == 1 ? alone : fmt::format("all {} {}", grouped(count), some);
    return fmt::format("{} of {} {}", grouped(count), grouped(square.cells), some);
  };
  const auto add_verdict = [&](Verdict verdict, const char* name) {
    const std::size_t count = square.cases_that_are(verdict);
    add(name, count, fmt::format("{} in {}", name, many(count, "case")));
  };
  const std::size_t idle = square.cells - square.failing - square.passing - square.broken;
  add("fails", square.failing, share(square.failing, "fails", "fail"));
  add_verdict(Verdict::worse, "worse");
  add("passes", square.has_problem() ? 0 : square.passing, share(square.passing, "passes", "pass"));
  add_verdict(Verdict::better, "better");
  add_verdict(Verdict::inconclusive, "inconclusive");
  add_verdict(Verdict::same, "same");
  add("inconclusive", square.broken, share(square.broken, "harness error", "in error"));
  add("idle", idle, share(idle, "unsupported", "unsupported"));
  Words remarks = map_to_vector(square.failures, [](Outcome one) { return std::string(name_of(one)); });
  if (square.trials.hits < square.trials.of)
    remarks.push_back(
        fmt::format("in {} of {}", grouped(square.trials.hits), many(square.trials.of, "trial")));
  if (square.known > 0) remarks.push_back(grouped(square.known) + " known");
  return {{"marks", marks}, {"remarks", remarks}, {"emulated", square.emulated}};
}

void add_verdicts(const ReportInput& input, std::map<std::string, Grid>& grids) {
  if (!input.analysis) return;
  const std::size_t last = input.request.runs.size() - 1;
  std::multimap<std::pair<std::size_t, std::string_view>, const ShownCell*> by_case;
  for (const ShownCell& shown : input.cells)
    by_case.emplace(std::pair(shown.case_number, std::string_view(shown.cell.first().driver.name)), &shown);
  for (const Comparison& row : input.analysis->comparisons) {
    const std::size_t number = input.case_of(row);
    for (auto [each, end] = by_case.equal_range({number, row.baseline}); each != end; ++each) {
      const ShownCell& shown = *each->second;
      if (last == 0 || shown.run != last)
        grids[shown.cell.first().device.model].columns[shown.series].baseline = true;
    }
    if (row.is_uneventful()) continue;
    // A row for a fleet may be of several versions, and is counted under one of them.
    const ShownCell* own = nullptr;
    for (auto [each, end] = by_case.equal_range({number, row.candidate}); each != end; ++each) {
      const Trial& trial = each->second->cell.first();
      const bool fits =
          trial.driver.version == row.candidate_version && trial.emulated == row.candidate_emulated;
      if (each->second->run == last && (own == nullptr || fits)) own = each->second;
    }
    if (own != nullptr)
      grids[own->cell.first().device.model]
          .rows[heading_for(row.scenario, row.axes)][own->series]
          .verdicts[row.verdict]
          .insert(number);
  }
}

// Orders the columns by run, and then as the plan has its drivers. If there are too many, keeps the newest.
std::vector<GridColumn> columns_of(const Grid& grid, Page& page) {
  auto columns = map_to_vector(grid.columns, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(columns, {}, [&](const GridColumn& column) {
    const auto& drivers = page.input.request.runs[column.run].manifest.plan.drivers;
    return std::pair(column.run, std::ranges::find(drivers, column.driver.name) - drivers.begin());
  });
  const std::size_t kept = std::min(columns.size(), page.limits.items / 2);
  page.omissions.add("overview", kept, columns.size(), "columns are shown: the last.",
                     page.input.export_command());
  columns.erase(columns.begin(), columns.end() - static_cast<std::ptrdiff_t>(kept));
  return columns;
}

Json grid_model(const std::string& device, const Grid& grid, Page& page) {
  const auto columns = columns_of(grid, page);
  Json model{{"device", device}, {"columns", Json::array()}, {"rows", Json::array()}};
  for (const GridColumn& column : columns) {
    model["columns"].push_back(
        {{"series", column.series}, {"version", column.driver.version}, {"baseline", column.baseline}});
  }
  const auto chosen = chosen_by(grid.rows, page.limits.items / 2, std::not_fn(row_has_problem));
  page.omissions.add("overview", chosen.size(), grid.rows.size(),
                     "rows are shown, with failures and regressions first.", page.input.export_command());
  for (const auto* row : chosen) {
    const auto& [heading, by_series] = *row;
    Json squares = Json::array();
    for (const GridColumn& column : columns)
      squares.push_back(square_model(lookup_or(by_series, column.series)));
    model["rows"].push_back({{"scenario", heading.first},
                             {"work", heading.second},
                             {"help", scenario_or_blank(heading.first).help},
                             {"squares", squares}});
  }
  return model;
}

}  // namespace

Json overview_model(Page& page) {
  const ReportInput& input = page.input;
  std::map<std::string, Grid> grids;
  for (const ShownCell& shown : input.cells) {
    const Trial& trial = shown.cell.first();
    Grid& grid = grids[trial.device.model];
    grid.columns.try_emplace(shown.series, GridColumn{shown.series, trial.driver, shown.run});
    grid.rows[heading_for(trial.scenario, trial.axes)][shown.series].add(shown.cell,
                                                                         input.request.options.expectations);
  }
  add_verdicts(input, grids);

  const auto chosen = chosen_by(grids, page.limits.items / 8, [](const auto& grid) {
    return std::ranges::none_of(grid.second.rows, row_has_problem);
  });
  page.omissions.add("overview", chosen.size(), grids.size(),
                     "device models are shown, with failures and regressions first.", input.export_command());
  return map_to_vector(chosen, [&](const auto* grid) { return grid_model(grid->first, grid->second, page); });
}

}  // namespace clrig::report
