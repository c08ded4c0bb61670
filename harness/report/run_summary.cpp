#include "harness/report/run_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/comparison_text.hpp"
#include "harness/report/fleet_text.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// "0 failures" must not pass for a test of those.
void add_untested(Document& out, const Run& run) {
  std::map<std::string, bool> tested;
  std::vector<std::string> cells;
  for (const CellTrials& cell : group_by_cell(run.cell_trials())) {
    const std::string& driver = cell.first().driver.name;
    const bool is_unsupported = cell.count(Outcome::unsupported) == cell.trials.size();
    tested[driver] |= !is_unsupported;
    if (is_unsupported)
      add_once(cells, cell.title() + (run.manifest.plan.drivers.size() > 1 ? " under " + driver : ""));
  }
  for (const auto& [driver, is_tested] : tested) {
    if (!is_tested) out.line(fmt::format("Not tested: {}, since all its trials are unsupported.", driver));
  }
  if (cells.empty()) return;
  out.line(fmt::format("Not tested: {} that {} unsupported here: {}.", counted(cells.size(), "cell"),
                       cells.size() == 1 ? "is" : "are", some_of(cells, 3)));
}

}  // namespace

Exit conclude_run(const Run& run, const Catalogue& catalogue, const CompareOptions& options,
                  bool with_report) {
  Document out;
  add_cells(out, run, catalogue);
  const auto analysis = analysis_of({&run, 1}, options);
  if (analysis) {
    out.append(document_of(*analysis));
  } else {
    for (const auto& line : unmet_expectations(run, options.expectations)) out.paragraph(line);
  }
  add_failures(out, run, options.expectations);
  bool has_outlier = false;
  if (count_hosts({&run, 1}) > 1) {
    const fleet::View view = fleet::view_of({&run, 1}, options);
    out.blank();
    out.append(document_of(view));
    has_outlier = view.verdict == fleet::FleetVerdict::named;
  }

  const auto records = run.records();
  const auto failures = static_cast<std::size_t>(std::ranges::count_if(records, is_failure, &Trial::outcome));
  const auto known = static_cast<std::size_t>(std::ranges::count_if(
      records, [&](const Trial* trial) { return expectation_for(*trial, options.expectations) != nullptr; }));
  if (const auto& remark = run.manifest.plan.note) out.verbatim('\n' + *remark);
  out.paragraph(fmt::format("{} of {} run, {}{}.", run.recorded(), counted(run.planned(), "trial"),
                            counted(failures, "failure"),
                            known > 0 ? fmt::format(" ({} known)", known) : ""));
  out.line("Run: " + run.path.string());
  if (const auto report = with_report ? try_report({run}, options) : std::nullopt)
    out.line("Report: " + report->string());
  add_untested(out, run);
  print_document(out);

  const Exit compared = analysis && run.compares_drivers() ? analysis->status() : Exit::ok;
  if (failures > known || has_outlier || compared == Exit::finding) return Exit::finding;
  if (const auto reason = run.shortfall()) throw std::runtime_error(*reason);
  return compared;
}

}  // namespace clrig
