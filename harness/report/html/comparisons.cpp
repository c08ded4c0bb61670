// The model of the comparison's rows, the worst first.
#include <algorithm>

#include "harness/report/html/points.hpp"
#include "harness/report/html/sections.hpp"

namespace clrig::report {
namespace {

constexpr std::array verdict_order{Verdict::worse, Verdict::better, Verdict::inconclusive, Verdict::same};

auto rank_of(const Comparison* row) {
  return std::tuple(std::ranges::find(verdict_order, row->verdict) - verdict_order.begin(),
                    row->expected.has_value(), !row->probably_worse, -severity_of(*row));
}

Json row_model(const Comparison& row, std::size_t position, const ReportInput& input) {
  Json model = encode(row);
  model.erase("devices");
  if (row.nodes) model["device"]["id"] = many(*row.nodes, "node");
  if (row.among_hosts) model["device"]["id"] = row.place();
  const auto [baseline, candidate] = sides_of(row, input.request.runs.size());
  model["sides"] = candidate + " against " + baseline;
  model["title"] = input.titles.of(row.scenario, row.axes);
  model["metric_title"] = metric_title(row.metric);
  model["position"] = position;
  for (const Metric& metric : input.request.runs.back().judged_metrics(row.axes)) {
    if (metric.name == row.metric) model["better"] = encode(metric.better);
  }
  return model;
}

}  // namespace

Json comparison_model(Page& page) {
  const ReportInput& input = page.input;
  if (!input.analysis) return nullptr;
  const Analysis& analysis = *input.analysis;
  std::vector<const Comparison*> rows;
  for (const Comparison& row : analysis.comparisons) {
    if (!row.is_uneventful()) rows.push_back(&row);
  }
  const std::size_t judged = rows.size();
  Json counts = Json::object();
  for (const Verdict verdict : verdict_order)
    counts[std::string(name_of(verdict))] = std::ranges::count(rows, verdict, &Comparison::verdict);
  std::ranges::stable_sort(rows, {}, rank_of);
  rows.resize(std::min(judged, page.limits.comparisons));
  page.omissions.add("comparisons", rows.size(), judged, "comparisons are listed, the worst first.",
                     input.command("compare", input.with_expectations(input.with_margin("--json"))));
  Json listed_rows = Json::array();
  for (const Comparison* row : rows)
    listed_rows.push_back(
        row_model(*row, static_cast<std::size_t>(row - analysis.comparisons.data()), input));
  return {{"comparisons", listed_rows},
          {"counts", counts},
          {"never_failed", std::ranges::count_if(analysis.comparisons, &Comparison::never_failed)},
          {"findings", analysis.findings},
          {"notes", analysis.notes}};
}

}  // namespace clrig::report
