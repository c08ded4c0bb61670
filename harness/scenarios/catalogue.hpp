// The catalogue of everything that can be run: scenarios, and the workloads and benchmarks that the workers
// report.
#pragma once

#include <span>

#include "harness/model/plan.hpp"
#include "harness/process/process_set.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {

class Catalogue {
 public:
  explicit Catalogue(std::vector<WorkloadInfo> workloads, std::vector<WorkloadInfo> benchmarks = {});
  // Starts the worker programs to ask what they offer. No driver is loaded.
  static Catalogue load();

  [[nodiscard]] const std::vector<Scenario>& scenarios() const { return scenarios_; }
  [[nodiscard]] const std::vector<WorkloadInfo>& workloads() const { return workloads_; }
  [[nodiscard]] const std::vector<WorkloadInfo>& benchmarks() const { return benchmarks_; }
  // The workloads or the benchmarks, whichever the scenario chooses from. Empty if it takes neither.
  [[nodiscard]] std::span<const WorkloadInfo> work_of(const Scenario& scenario) const;

  // Throws UsageError, which begins with `place`.
  [[nodiscard]] const Scenario& scenario(const std::string& name, const std::string& place = "the run") const;
  // The cell's workload or benchmark. Null if it has neither.
  [[nodiscard]] const WorkloadInfo* workload_of(const Axes& axes) const;
  // As workload_of(), but with the unit and digest of the case's command, if it has one.
  [[nodiscard]] std::optional<WorkloadInfo> workload_in(const Case& what) const;
  // The scenario's axes, and then its workload's. Throws as scenario() does.
  [[nodiscard]] std::vector<Axis> axes_of(const Case& what, const std::string& place = "the run") const;
  // All metrics. If several have one name, the first declaration holds for all.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  std::vector<Scenario> scenarios_;
  std::vector<WorkloadInfo> workloads_;
  std::vector<WorkloadInfo> benchmarks_;
};

// "workload" or "benchmark", whichever axis the scenario has, or else empty.
std::string work_axis_of(const Scenario& scenario);

// The workload's metrics, with its rate first.
std::vector<Metric> metrics_of(const WorkloadInfo& workload);
// The program that has a workload, unless it is unavailable.
fs::path worker_of(const WorkloadInfo& workload);

// Why this build of clrig cannot run a cell of the scenario. Its workload may be null.
std::optional<std::string> why_unavailable(const Scenario& scenario, const WorkloadInfo* workload,
                                           const Axes& axes);

}  // namespace clrig
