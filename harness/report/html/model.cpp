// Puts the parts of the model together.
#include "harness/report/html/sections.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::report {
namespace {

// The declarations of the metrics that the page shows.
Json metrics_model(const ReportInput& input, const Json& model) {
  std::set<std::string> wanted;
  for (const Json& cell : model["cells"]) {
    for (const auto& metric : cell["metrics"].items()) wanted.insert(metric.key());
  }
  // A chart whose cells all failed still needs its metric's direction.
  wanted.insert("throughput");
  for (const Scenario& scenario : registered_scenarios()) {
    for (const ReportSection& section : scenario.report.sections) wanted.insert(section.metric);
  }
  Json metrics = Json::array();
  for (const Run& run : input.request.runs) {
    for (const Metric& metric : run.manifest.metrics) {
      if (wanted.erase(metric.name) > 0) metrics.push_back(encode(metric));
    }
  }
  return metrics;
}

// Each scenario's layout, by the scenario's name, with the defaults filled in.
Json layouts_model() {
  Json layouts = Json::object();
  for (const Scenario& scenario : registered_scenarios()) {
    ReportLayout layout = scenario.report;
    for (const Axis& axis : scenario.axes) {
      if (axis.choices.size() > 1) layout.value_order.try_emplace(axis.name, axis.choices);
    }
    for (ReportSection& section : layout.sections) {
      if (section.id.empty()) section.id = scenario.name;
      if (section.chart_title.empty()) section.chart_title = section.title;
      if (section.columns.empty()) section.columns = {{section.metric, section.chart_title}};
    }
    layouts[scenario.name] = encode(layout);
  }
  return layouts;
}

Json verdict_summary_model(Page& page) {
  Json summary = page.input.verdict_summary;
  if (summary.is_object() && summary["rows"].is_array())
    page.omissions.cut(summary["rows"], page.limits.comparisons, "verdict", "rows are listed.",
                       "verdict.json");
  return summary;
}

}  // namespace

Json model_of(const ReportInput& input, const PageLimits& limits) {
  Page page{input, limits};
  Json model{{"clrig_version", CLRIG_VERSION},
             {"margin_percent", input.request.options.margin_percent},
             {"confidence", interval_confidence},
             {"most_charts", limits.charts}};
  model["answer"] = answer_model(page);
  model["verdict_summary"] = verdict_summary_model(page);
  model["overview"] = overview_model(page);
  model["comparison"] = comparison_model(page);
  model["failures"] = failures_model(page);
  model["test_changes"] = test_changes_model(page);
  model["programs"] = programs_model(page);
  model["fleet"] = fleet_model(page);
  model["history"] = history_model(page);
  model["sizing"] = sizing_model(page);
  model["sharing"] = sharing_model(page);
  model["cells"] = cells_model(page);
  model["metrics"] = metrics_model(input, model);
  model["runs"] = runs_model(page);
  model["omissions"] = page.omissions.model();
  clip_all(model, limits);
  model["layouts"] = layouts_model();
  return model;
}

}  // namespace clrig::report
