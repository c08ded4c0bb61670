#include "harness/scenarios/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/pinning.hpp"
#include "harness/images/image_axes.hpp"
#include "harness/images/magick_workload.hpp"
#include "harness/protocol/sharing_mode.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/trace/workload_info.hpp"
#include "harness/trial/programs.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string failure_text(const ChildProcess& worker) {
  return fmt::format("{}\n{}", worker.failed().value_or(Failed{}).failure.message, trim(worker.output()));
}

// Returns what an optional worker offers, or else `declared` with the reason why it cannot run.
std::vector<WorkloadInfo> ask_optional_worker(ProcessSet& process_set, WorkloadInfo declared,
                                              const std::string& if_missing, const std::string& advice) {
  declared.unavailable = this_system == System::windows
                             ? fmt::format("the workload {} runs only on Linux", declared.name)
                             : if_missing;
  if (!fs::exists(worker_of(declared))) return {declared};
  ChildProcess& worker = process_set.start({{worker_of(declared).string()}, unpinned_environment()});
  if (auto description = process_set.ask<Description>(worker, Describe{})) return description->workloads;
  declared.unavailable =
      fmt::format("{} does not start: {}{}", declared.worker, failure_text(worker), advice);
  return {declared};
}

// Its `library` changes whenever the trace does.
WorkloadInfo workload_for_trace(const fs::path& file, WorkloadInfo general) {
  try {
    const trace::TraceFile opened(file);
    general.library = fmt::format("trace {:.8}", opened.id());
  } catch (const trace::BadTrace& error) {
    general.unavailable = fmt::format("cannot read the trace {}: {}", file.string(), error.what());
  }
  return general;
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
  ChildProcess& worker = process_set.start({{plain_worker().string()}, unpinned_environment()});
  auto description = process_set.ask<Description>(worker, Describe{});
  if (!description) throw std::runtime_error("clrig's worker does not start: " + failure_text(worker));
  auto& workloads = description->workloads;
  const std::string advice = magick_advice;
  const auto magick = ask_optional_worker(process_set, magick_resize_info(),
                                          "clrig was built without Magick++; " + advice, '\n' + advice);
  workloads.push_back(magick.at(0));
  for (WorkloadInfo declared : {command_info(), resize_info(), trace::workload_info()}) {
    declared.unavailable = fmt::format("the workload {} runs only on Linux", declared.name);
    if (!contains(workloads, declared.name, &WorkloadInfo::name)) workloads.push_back(std::move(declared));
  }
  std::ranges::sort(workloads, {}, &WorkloadInfo::name);
  const WorkloadInfo default_benchmark{.name = "fp32", .rate = {"gflops"}, .worker = micro_worker};
  const std::string missing = worker_of(default_benchmark).string() + " is missing";
  return Catalogue(std::move(workloads), ask_optional_worker(process_set, default_benchmark, missing, ""));
}

const Scenario& Catalogue::scenario(const std::string& name, const std::string& place) const {
  const auto found = std::ranges::find(scenarios_, name, &Scenario::name);
  if (found != scenarios_.end()) return *found;
  throw UsageError(R"({}: no scenario "{}"; {})", place, name, suggestion(name, names_in(scenarios_)));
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
  if (what.axes.contains(trace_axis)) return workload_for_trace(text_at(what.axes, trace_axis), *workload);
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
    if (!contains(all, metric.name, &Metric::name)) all.push_back(metric);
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
  return plain_worker().replace_filename(workload.worker + program_suffix);
}

std::string work_axis_of(const Scenario& scenario) {
  for (const char* name : work_axes) {
    if (contains(scenario.axes, name, &Axis::name)) return name;
  }
  return "";
}

std::optional<std::string> why_unavailable(const Scenario& scenario, const WorkloadInfo* workload,
                                           const Axes& axes) {
  if (this_system == System::windows && !scenario.runs_on_windows)
    return fmt::format("the scenario {} runs only on Linux", scenario.name);
  if (workload == nullptr) return std::nullopt;
  const auto refusal = workload->cannot_share.find(std::string(name_of(sharing_mode_of(axes))));
  if (refusal == workload->cannot_share.end()) return workload->unavailable;
  return fmt::format("{}={} is not possible: {}", sharing_mode_axis, refusal->first, refusal->second);
}

}  // namespace clrig
