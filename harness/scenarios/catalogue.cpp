#include "harness/scenarios/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/pinning.hpp"
#include "harness/images/magick_workload.hpp"
#include "harness/trial/programs.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string failure_text(const ChildProcess& worker) {
  return fmt::format("{}\n{}", worker.failed().value_or(Failed{}).failure.message, trim(worker.output()));
}

// The workload as its worker describes it, or as declared and with the reason why it cannot run.
WorkloadInfo ask_optional_worker(ProcessSet& process_set, WorkloadInfo declared, const char* library,
                                 const char* advice) {
  if (!fs::exists(worker_of(declared))) {
    declared.unavailable = fmt::format("clrig was built without {}; {}", library, advice);
    return declared;
  }
  ChildProcess& worker = process_set.start({{worker_of(declared)}, unpinned_environment()});
  if (auto description = process_set.ask<Description>(worker, Describe{}))
    return description->workloads.at(0);
  declared.unavailable =
      fmt::format("{} does not start: {}\n{}", declared.worker, failure_text(worker), advice);
  return declared;
}

// If the worker cannot be asked, returns only the default benchmark, with the reason why it cannot run.
std::vector<WorkloadInfo> ask_for_benchmarks(ProcessSet& process_set) {
  WorkloadInfo stand_in{.name = "fp32", .rate = {"gflops"}, .worker = micro_worker};
  stand_in.unavailable = worker_of(stand_in).string() + " is missing";
  if (!fs::exists(worker_of(stand_in))) return {stand_in};
  ChildProcess& worker = process_set.start({{worker_of(stand_in)}, unpinned_environment()});
  if (auto description = process_set.ask<Description>(worker, Describe{})) return description->workloads;
  stand_in.unavailable = fmt::format("{} does not start: {}", micro_worker, failure_text(worker));
  return {stand_in};
}

}  // namespace

Catalogue::Catalogue(std::vector<WorkloadInfo> workloads, std::vector<WorkloadInfo> benchmarks)
    : scenarios_(registered_scenarios()),
      workloads_(std::move(workloads)),
      benchmarks_(std::move(benchmarks)) {
  for (auto& scenario : scenarios_) {
    const auto axis = std::ranges::find(scenario.axes, work_axis_of(scenario), &Axis::name);
    if (axis != scenario.axes.end()) axis->choices = names_in(work_of(scenario));
  }
}

Catalogue Catalogue::load() {
  ProcessSet process_set;
  ChildProcess& worker = process_set.start({{plain_worker()}, unpinned_environment()});
  auto description = process_set.ask<Description>(worker, Describe{});
  if (!description) throw std::runtime_error("clrig's worker does not start: " + failure_text(worker));
  auto& workloads = description->workloads;
  workloads.push_back(ask_optional_worker(process_set, magick_resize_info(), "Magick++", magick_advice));
  std::ranges::sort(workloads, {}, &WorkloadInfo::name);
  return Catalogue(std::move(workloads), ask_for_benchmarks(process_set));
}

const Scenario& Catalogue::scenario(const std::string& name, const std::string& place) const {
  const auto found = std::ranges::find(scenarios_, name, &Scenario::name);
  if (found != scenarios_.end()) return *found;
  throw UsageError(
      fmt::format(R"({}: no scenario "{}"; {})", place, name, suggestion(name, names_in(scenarios_))));
}

std::span<const WorkloadInfo> Catalogue::work_of(const Scenario& scenario) const {
  const std::string axis = work_axis_of(scenario);
  if (axis.empty()) return {};
  return axis == "workload" ? workloads_ : benchmarks_;
}

const WorkloadInfo* Catalogue::workload_of(const Axes& axes) const {
  const auto& all = axes.contains("workload") ? workloads_ : benchmarks_;
  const auto found = std::ranges::find(all, work_in(axes), &WorkloadInfo::name);
  return found == all.end() ? nullptr : &*found;
}

std::optional<WorkloadInfo> Catalogue::workload_in(const Case& what) const {
  const WorkloadInfo* workload = workload_of(what.axes);
  if (workload == nullptr) return std::nullopt;
  return what.command ? workload_for(*what.command, *workload) : *workload;
}

std::vector<Axis> Catalogue::axes_of(const Case& what, const std::string& place) const {
  std::vector<Axis> axes = scenario(what.scenario, place).axes;
  if (const WorkloadInfo* workload = workload_of(what.axes))
    axes.insert(axes.end(), workload->axes.begin(), workload->axes.end());
  return axes;
}

std::vector<Metric> Catalogue::metrics() const {
  std::vector<Metric> all;
  const auto add = [&](const Metric& metric) {
    if (std::ranges::count(all, metric.name, &Metric::name) == 0) all.push_back(metric);
  };
  for (const auto& scenario : scenarios_) std::ranges::for_each(scenario.metrics, add);
  for (const auto& workload : workloads_) std::ranges::for_each(metrics_of(workload), add);
  for (const auto& benchmark : benchmarks_) std::ranges::for_each(metrics_of(benchmark), add);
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

std::string work_axis_of(const Scenario& scenario) {
  for (const char* name : work_axes) {
    if (std::ranges::count(scenario.axes, name, &Axis::name) > 0) return name;
  }
  return "";
}

}  // namespace clrig
