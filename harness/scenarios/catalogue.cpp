#include "harness/scenarios/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/pinning.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/text.hpp"

namespace clrig {

Catalogue::Catalogue(std::vector<WorkloadInfo> workloads)
    : scenarios_(registered_scenarios()), workloads_(std::move(workloads)) {
  for (auto& scenario : scenarios_) {
    const auto axis = std::ranges::find(scenario.axes, "workload", &Axis::name);
    if (axis != scenario.axes.end()) axis->choices = names_in(workloads_);
  }
}

Catalogue Catalogue::load() {
  Crew crew;
  Participant& worker = crew.start({{plain_worker()}, unpinned_environment()});
  auto description = crew.ask<Description>(worker, Describe{});
  if (!description) {
    throw std::runtime_error(fmt::format("clrig's worker does not start: {}\n{}",
                                         worker.failed().value_or(Failed{}).failure.message,
                                         trim(worker.output())));
  }
  return Catalogue(std::move(description->workloads));
}

const Scenario& Catalogue::scenario(const std::string& name, const std::string& place) const {
  const auto found = std::ranges::find(scenarios_, name, &Scenario::name);
  if (found != scenarios_.end()) return *found;
  throw UsageError(
      fmt::format(R"({}: no scenario "{}"; {})", place, name, suggestion(name, names_in(scenarios_))));
}

const WorkloadInfo* Catalogue::workload_of(const Axes& axes) const {
  const auto axis = axes.find("workload");
  if (axis == axes.end()) return nullptr;
  const auto found = std::ranges::find(workloads_, to_text(axis->second), &WorkloadInfo::name);
  return found == workloads_.end() ? nullptr : &*found;
}

std::vector<Metric> Catalogue::metrics() const {
  std::vector<Metric> all;
  const auto add = [&](const Metric& metric) {
    if (std::ranges::count(all, metric.name, &Metric::name) == 0) all.push_back(metric);
  };
  for (const auto& scenario : scenarios_) std::ranges::for_each(scenario.metrics, add);
  for (const auto& workload : workloads_) add(workload.rate);
  return all;
}

std::string accepted_by(const Axis& axis) {
  if (axis.type == AxisType::choice) return join(axis.choices);
  return fmt::format("a {}number from {} to {}", axis.type == AxisType::integer ? "whole " : "",
                     to_text(number_value(axis.min.value_or(0))),
                     to_text(number_value(axis.max.value_or(0))));
}

}  // namespace clrig
