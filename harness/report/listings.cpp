#include "harness/report/listings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/discovery.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/report/manual/manual.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

void add_axes(Document& out, const std::vector<Axis>& axes) {
  Table table({"axis", "default", "takes", ""});
  for (const auto& axis : axes) table.add({axis.name, to_text(axis.standard), accepted_by(axis), axis.help});
  out.table(table);
}

void add_metrics(Document& out, const std::vector<Metric>& metrics) {
  Table table({"metric", "unit", "better", ""});
  for (const auto& metric : metrics)
    table.add({metric.name, metric.unit, std::string(name_of(metric.better)), metric.help});
  out.table(table);
}

void add_scenario(Document& out, const Scenario& scenario, const Catalogue& catalogue) {
  out.line(fmt::format("{}: {}", scenario.name, scenario.help));
  out.blank();
  add_axes(out, scenario.axes);
  out.blank();
  for (const Claim& claim : scenario.claims) out.line(manual::claim_text(scenario, claim));
  out.blank();
  add_metrics(out, scenario.metrics);
  for (const auto& workload : catalogue.work_of(scenario)) {
    out.paragraph(fmt::format("{}={}: {}", work_axis_of(scenario), workload.name, workload.help));
    add_axes(out, workload.axes);
    if (workload.unavailable) out.line(*workload.unavailable);
    add_metrics(out, metrics_of(workload));
  }
}

void add_names(Document& out, const char* heading, const auto& things) {
  Table table({heading, ""});
  for (const auto& thing : things) {
    const char* mark = "";
    if constexpr (requires { thing.runs_on_windows; })
      mark = why_unavailable(thing, nullptr, {}) ? "Not here: " : "";
    if constexpr (requires { thing.unavailable; }) mark = thing.unavailable ? "Not here: " : "";
    table.add({thing.name, mark + thing.help});
  }
  out.table(table);
  out.blank();
}

Json catalogue_json(const std::vector<Scenario>& scenarios, const Catalogue& catalogue) {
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

void add_devices_of(Document& out, const DriverRecord& driver) {
  out.line(labelled(driver.name, driver.emulated) +
           (driver.version.empty() ? "" : ", version " + driver.version));
  if (driver.failure) out.line("  " + describe_failure(driver.outcome, *driver.failure));
  Table table({"id", "type", "model", ">units", ">MiB", "compute mode"});
  for (const auto& device : driver.devices) {
    const auto gpu = std::ranges::find(driver.gpus, device.id, &GpuFacts::id);
    table.add({device.id, device.type, device.model, std::to_string(device.compute_units),
               fmt::format("{:.0f}", device.memory_mib),
               gpu != driver.gpus.end() ? gpu->compute_mode.value_or("") : ""});
  }
  out.table(table);
}

}  // namespace

Document catalogue_listing(const Catalogue& catalogue, const std::optional<std::string>& scenario) {
  const auto scenarios =
      scenario ? std::vector{catalogue.scenario(*scenario, "list")} : catalogue.scenarios();
  Document out{.json = catalogue_json(scenarios, catalogue)};
  if (scenario) {
    add_scenario(out, scenarios[0], catalogue);
    return out;
  }
  add_names(out, "scenario", scenarios);
  add_names(out, "workload", catalogue.workloads());
  add_names(out, "plan", shipped_plans());
  out.line("\"clrig list SCENARIO\" shows a scenario's axes and metrics.");
  return out;
}

Document device_listing(const std::vector<DriverRecord>& drivers) {
  Document out{.json = {{"host", encode(this_host())}, {"drivers", encode(drivers)}}};
  for (const DriverRecord& driver : drivers) add_devices_of(out, driver);
  return out;
}

Document driver_listing(std::vector<Driver> drivers) {
  for (Driver& driver : drivers) driver.env = masking::masked_variables(driver.env);
  Document out{.json = {{"drivers", encode(drivers)}}};
  if (drivers.empty()) out.line(fmt::format("No drivers. {}.", first_driver_advice));
  Table table({"name", "origin", "path", "variables", "planted faults"});
  for (const auto& driver : drivers) {
    Words variables;
    for (const auto& [name, value] : driver.env) variables.push_back(fmt::format("{}={}", name, value));
    table.add({driver.name, std::string(name_of(driver.origin)), driver.path, join(variables),
               join(driver.inject)});
  }
  out.table(table);
  return out;
}

}  // namespace clrig
