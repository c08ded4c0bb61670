#include <fmt/format.h>

#include "harness/report/manual/manual.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig::manual {
namespace {

RichText code(const std::string& word) {
  return markup(word.empty() ? word : '`' + join(split(word, '|'), "\\|") + '`');
}

Table entry_table(const char* heading, const std::vector<TermEntry>& entries) {
  Table table({heading, "Meaning"});
  for (const auto& [term, meaning] : entries) table.add({code(term), prose(meaning)});
  return table;
}

Table axis_table(const std::vector<Axis>& axes) {
  Table table({"Axis", "Default", "Takes", "Meaning"});
  for (const Axis& axis : axes) {
    table.add({code(axis.name), code(to_text(axis.standard)), prose(accepted_by(axis)), prose(axis.help)});
  }
  return table;
}

Table metric_table(const std::vector<Metric>& metrics) {
  Table table({"Metric", "Unit", "Better", "Meaning"});
  for (const Metric& metric : metrics) {
    table.add({code(metric.name) + (metric.judged ? " (judged)" : ""), prose(metric.unit),
               metric.better == Better::neither ? "" : std::string(name_of(metric.better)),
               prose(metric.help)});
  }
  return table;
}

void add_section(Document& out, const std::string& name, const std::string& help) {
  out.heading(3, prose(name));
  out.line(prose(help + '.'));
}

void add_scenario_section(Document& out, const Scenario& scenario) {
  add_section(out, scenario.name, scenario.help);
  out.list(
      map_to_vector(scenario.claims, [&](const Claim& one) { return prose(claim_text(scenario, one)); }));
  out.table(axis_table(scenario.axes));
  out.table(metric_table(scenario.metrics));
}

void add_work_sections(Document& out, const char* heading, const std::vector<WorkloadInfo>& workloads) {
  out.heading(2, heading);
  for (const WorkloadInfo& work : workloads) {
    add_section(out, work.name, fmt::format("{}. Version {}", work.help, work.version));
    out.table(axis_table(work.axes));
    out.table(metric_table(metrics_of(work)));
  }
}

}  // namespace

Document reference_page(const Contents& contents) {
  Document out;
  out.heading(1, "Reference");
  out.line(markup(
      "`clrig reference` writes this page from the program's own declarations. `compare` gives verdicts on "
      "the\nmetrics that are marked as judged, and on the failure rate."));
  out.line(markup(
      "[Commands](#commands) · [Exit status](#exit-status) · [Environment](#environment) · "
      "[Scenarios](#scenarios) ·\n[Workloads](#workloads) · [Benchmarks](#benchmarks) · [Plans](#plans)"));
  out.heading(2, "Commands");
  for (const Usage& usage : contents.commands) {
    add_section(out, usage.command, usage.help);
    out.verbatim(usage.command + usage.arguments);
    out.table(entry_table("Argument", usage.options));
  }
  out.heading(2, "Exit status");
  out.table(entry_table("Status", exit_statuses()));
  out.heading(2, "Environment");
  out.table(entry_table("Variable", variables()));
  out.table(entry_table("File", files()));
  out.heading(2, "Scenarios");
  for (const Scenario& scenario : contents.catalogue.scenarios()) add_scenario_section(out, scenario);
  add_work_sections(out, "Workloads", contents.catalogue.workloads());
  add_work_sections(out, "Benchmarks", contents.catalogue.benchmarks());
  const auto plans =
      map_to_vector(contents.plans, [](const auto& one) { return TermEntry{one.name, one.help}; });
  out.heading(2, "Plans");
  out.table(entry_table("Plan", plans));
  return out;
}

}  // namespace clrig::manual
