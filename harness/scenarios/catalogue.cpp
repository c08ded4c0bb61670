#include "harness/scenarios/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/pinning.hpp"
#include "harness/protocol/magick_workload.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

std::string last_words(const Participant& worker) {
  return fmt::format("{}\n{}", worker.failed().value_or(Failed{}).failure.message, trim(worker.output()));
}

// The workload as its worker describes it, or as declared and with the reason why it cannot run.
WorkloadInfo ask_optional_worker(Crew& crew, WorkloadInfo declared, const char* library, const char* advice) {
  if (!fs::exists(worker_of(declared))) {
    declared.unavailable = fmt::format("clrig was built without {}; {}", library, advice);
    return declared;
  }
  Participant& worker = crew.start({{worker_of(declared)}, unpinned_environment()});
  if (auto description = crew.ask<Description>(worker, Describe{})) return description->workloads.at(0);
  declared.unavailable =
      fmt::format("{} does not start: {}\n{}", declared.worker, last_words(worker), advice);
  return declared;
}

}  // namespace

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
  if (!description) throw std::runtime_error("clrig's worker does not start: " + last_words(worker));
  auto& workloads = description->workloads;
  workloads.push_back(ask_optional_worker(crew, magick_resize_info(), "Magick++", magick_advice));
  std::ranges::sort(workloads, {}, &WorkloadInfo::name);
  return Catalogue(std::move(workloads));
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
  for (const auto& workload : workloads_) std::ranges::for_each(metrics_of(workload), add);
  return all;
}

std::vector<Metric> metrics_of(const WorkloadInfo& workload) {
  std::vector<Metric> metrics = workload.metrics;
  metrics.insert(metrics.begin(), workload.rate);
  return metrics;
}

fs::path worker_of(const WorkloadInfo& workload) {
  return plain_worker().replace_filename(workload.worker);
}

std::string accepted_by(const Axis& axis) {
  if (axis.type == AxisType::boolean) return "true or false";
  if (axis.type == AxisType::images) return "WIDTHxHEIGHT, or a JPEG or PNG file or folder";
  if (axis.type == AxisType::choice) return join(axis.choices);
  return fmt::format("a {}number from {} to {}", axis.type == AxisType::integer ? "whole " : "",
                     to_text(number_value(axis.min.value_or(0))),
                     to_text(number_value(axis.max.value_or(0))));
}

}  // namespace clrig
