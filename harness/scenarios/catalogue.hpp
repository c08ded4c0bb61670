#pragma once

#include <span>

#include "harness/model/plan.hpp"
#include "harness/process/process_set.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {

// Everything that can be run: the harness's scenarios, and the workloads and benchmarks that the workers
// report.
class Catalogue {
 public:
  explicit Catalogue(std::vector<WorkloadInfo> workloads, std::vector<WorkloadInfo> benchmarks = {});
  // Starts the workers to ask. No driver is loaded.
  static Catalogue load();

  [[nodiscard]] const std::vector<Scenario>& scenarios() const { return scenarios_; }
  [[nodiscard]] const std::vector<WorkloadInfo>& workloads() const { return workloads_; }
  [[nodiscard]] const std::vector<WorkloadInfo>& benchmarks() const { return benchmarks_; }
  // Whichever of those two it chooses from, or none.
  [[nodiscard]] std::span<const WorkloadInfo> work_of(const Scenario& scenario) const;

  // Throws UsageError, which begins with `place`.
  [[nodiscard]] const Scenario& scenario(const std::string& name, const std::string& place = "the run") const;
  // Or its benchmark. Null if the cell has neither.
  [[nodiscard]] const WorkloadInfo* workload_of(const Axes& axes) const;
  // The same, with what the case's command makes of it.
  [[nodiscard]] std::optional<WorkloadInfo> workload_in(const Case& what) const;
  // The scenario's, and then its workload's. Throws as scenario() does.
  [[nodiscard]] std::vector<Axis> axes_of(const Case& what, const std::string& place = "the run") const;
  // Each once.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  std::vector<Scenario> scenarios_;
  std::vector<WorkloadInfo> workloads_;
  std::vector<WorkloadInfo> benchmarks_;
};

// Empty if it has none of work_axes.
std::string work_axis_of(const Scenario& scenario);

// Its rate first.
std::vector<Metric> metrics_of(const WorkloadInfo& workload);
// The program that has a workload, unless it is unavailable.
fs::path worker_of(const WorkloadInfo& workload);

}  // namespace clrig
