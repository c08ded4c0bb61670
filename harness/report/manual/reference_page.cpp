#include <fmt/format.h>

#include "harness/output/markdown.hpp"
#include "harness/report/manual/manual.hpp"
#include "harness/util/words.hpp"

namespace clrig::manual {
namespace {

using markdown::prose;
using Rows = std::vector<std::vector<std::string>>;

std::string code(const std::string& word) {
  return word.empty() ? word : '`' + join(split(word, '|'), "\\|") + '`';
}

// Nothing if there are only headings.
std::string table_of(const Rows& rows) {
  return rows.size() > 1 ? '\n' + markdown::table(rows) : "";
}

std::string entry_table(const char* heading, const std::vector<Entry>& entries) {
  Rows rows{{heading, "Meaning"}};
  for (const auto& [term, meaning] : entries) rows.push_back({code(term), prose(meaning)});
  return table_of(rows);
}

std::string axis_table(const std::vector<Axis>& axes) {
  Rows rows{{"Axis", "Default", "Takes", "Meaning"}};
  for (const Axis& axis : axes) {
    rows.push_back(
        {code(axis.name), code(to_text(axis.standard)), prose(accepted_by(axis)), prose(axis.help)});
  }
  return table_of(rows);
}

std::string metric_table(const std::vector<Metric>& metrics) {
  Rows rows{{"Metric", "Unit", "Better", "Meaning"}};
  for (const Metric& metric : metrics) {
    rows.push_back({code(metric.name) + (metric.judged ? " (judged)" : ""), prose(metric.unit),
                    metric.better == Better::neither ? "" : std::string(name_of(metric.better)),
                    prose(metric.help)});
  }
  return table_of(rows);
}

std::string heading(const std::string& name, const std::string& help) {
  return fmt::format("\n### {}\n\n{}.\n", name, prose(help));
}

std::string scenario_section(const Scenario& scenario) {
  std::string section = heading(scenario.name, scenario.help) + '\n';
  for (const Claim& claim : scenario.claims) section += "- " + prose(claim_text(scenario, claim)) + '\n';
  return section + axis_table(scenario.axes) + metric_table(scenario.metrics);
}

std::string work_sections(const std::vector<WorkloadInfo>& workloads) {
  std::string sections;
  for (const WorkloadInfo& work : workloads) {
    sections += heading(work.name, fmt::format("{}. Version {}", work.help, work.version)) +
                axis_table(work.axes) + metric_table(metrics_of(work));
  }
  return sections;
}

}  // namespace

std::string reference_page(const Contents& contents) {
  std::string page =
      "# Reference\n\n"
      "`clrig reference` writes this page from the program's own declarations. `compare` gives verdicts on "
      "the\n"
      "metrics that are marked as judged, and on the failure rate.\n\n"
      "[Commands](#commands) · [Exit status](#exit-status) · [Environment](#environment) · "
      "[Scenarios](#scenarios) ·\n[Workloads](#workloads) · [Benchmarks](#benchmarks) · [Plans](#plans)\n\n"
      "## Commands\n";
  for (const Usage& usage : contents.commands) {
    page += heading(usage.command, usage.help) + '\n' + markdown::block(usage.command + usage.arguments) +
            entry_table("Argument", usage.options);
  }
  page += "\n## Exit status\n" + entry_table("Status", exit_statuses());
  page += "\n## Environment\n" + entry_table("Variable", variables()) + entry_table("File", files());
  page += "\n## Scenarios\n";
  for (const Scenario& scenario : contents.catalogue.scenarios()) page += scenario_section(scenario);
  page += "\n## Workloads\n" + work_sections(contents.catalogue.workloads());
  page += "\n## Benchmarks\n" + work_sections(contents.catalogue.benchmarks());
  std::vector<Entry> plans;
  plans.reserve(contents.plans.size());
  for (const ShippedPlan& plan : contents.plans) plans.push_back({plan.name, plan.help});
  return page + "\n## Plans\n" + entry_table("Plan", plans);
}

}  // namespace clrig::manual
