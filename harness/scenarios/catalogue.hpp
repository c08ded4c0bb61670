#pragma once

#include "harness/process/crew.hpp"
#include "harness/scenarios/scenario.hpp"

namespace clrig {

// Everything that can be run: the harness's scenarios, and the workloads that the workers report.
class Catalogue {
 public:
  explicit Catalogue(std::vector<WorkloadInfo> workloads);
  // Starts the workers to ask. No driver is loaded.
  static Catalogue load();

  [[nodiscard]] const std::vector<Scenario>& scenarios() const { return scenarios_; }
  [[nodiscard]] const std::vector<WorkloadInfo>& workloads() const { return workloads_; }

  // Throws UsageError, which begins with `place`.
  [[nodiscard]] const Scenario& scenario(const std::string& name, const std::string& place = "the run") const;
  // Null if the cell has none.
  [[nodiscard]] const WorkloadInfo* workload_of(const Axes& axes) const;
  // Each once.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  std::vector<Scenario> scenarios_;
  std::vector<WorkloadInfo> workloads_;
};

// Its rate first.
std::vector<Metric> metrics_of(const WorkloadInfo& workload);
// The program that has a workload, unless it is unavailable.
fs::path worker_of(const WorkloadInfo& workload);

// "a whole number from 1 to 1024", "one, spread".
std::string accepted_by(const Axis& axis);

}  // namespace clrig
