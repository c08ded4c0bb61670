#include <fmt/format.h>

#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/plan/shipped.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/manual/manual.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::list_command {
namespace {

struct ListCommand {
  std::optional<std::string> scenario;
  bool json = false;
};

void print_axes(const std::vector<Axis>& axes) {
  if (axes.empty()) return;
  Table table({"axis", "default", "takes", ""});
  for (const auto& axis : axes) table.add({axis.name, to_text(axis.standard), accepted_by(axis), axis.help});
  table.print();
}

void print_metrics(const std::vector<Metric>& metrics) {
  if (metrics.empty()) return;
  Table table({"metric", "unit", "better", ""});
  for (const auto& metric : metrics)
    table.add({metric.name, metric.unit, std::string(name_of(metric.better)), metric.help});
  table.print();
}

void print_scenario(const Scenario& scenario, const Catalogue& catalogue) {
  print_line(fmt::format("{}: {}", scenario.name, scenario.help));
  print_line("");
  print_axes(scenario.axes);
  print_line("");
  for (const Claim& claim : scenario.claims) print_line(manual::claim_text(scenario, claim));
  print_line("");
  print_metrics(scenario.metrics);
  for (const auto& workload : catalogue.work_of(scenario)) {
    print_line(fmt::format("\n{}={}: {}", work_axis_of(scenario), workload.name, workload.help));
    print_axes(workload.axes);
    if (workload.unavailable) print_line(*workload.unavailable);
    print_metrics(metrics_of(workload));
  }
}

void print_names(const char* heading, const auto& things) {
  Table table({heading, ""});
  for (const auto& thing : things) table.add({thing.name, thing.help});
  table.print();
  print_line("");
}

Json to_json(const std::vector<Scenario>& scenarios, const Catalogue& catalogue) {
  Json json{{"scenarios", Json::array()},
            {"workloads", encode(catalogue.workloads())},
            {"benchmarks", encode(catalogue.benchmarks())},
            {"plans", encode(shipped_plans())}};
  for (const auto& one : scenarios) {
    json["scenarios"].push_back({{"name", one.name},
                                 {"help", one.help},
                                 {"axes", encode(one.axes)},
                                 {"claims", encode(one.claims)},
                                 {"metrics", encode(one.metrics)}});
  }
  return json;
}

Exit execute(const ListCommand& command) {
  const auto catalogue = Catalogue::load();
  const auto scenarios =
      command.scenario ? std::vector{catalogue.scenario(*command.scenario, "list")} : catalogue.scenarios();
  if (command.json) {
    emit(dump(to_json(scenarios, catalogue), 2) + '\n');
  } else if (command.scenario) {
    print_scenario(scenarios[0], catalogue);
  } else {
    print_names("scenario", scenarios);
    print_names("workload", catalogue.workloads());
    print_names("plan", shipped_plans());
    print_line("\"clrig list SCENARIO\" shows a scenario's axes and metrics.");
  }
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<ListCommand>(app, "list", "List scenarios, workloads and plans")
      .option("scenario", "", &ListCommand::scenario, "Show this scenario's axes and metrics")
      .flag("--json", &ListCommand::json, json_help);
}

const RegisterSubcommand registration("list", define);

}  // namespace
}  // namespace clrig::list_command
