#include "benchmarks/worker/workload.hpp"

namespace clrig {
namespace {

std::vector<WorkloadEntry>& entries() {
  static std::vector<WorkloadEntry> all;
  return all;
}

std::vector<WorkloadInfo> (*describe_benchmarks)() = nullptr;

}  // namespace

RegisterBenchmarks::RegisterBenchmarks(std::vector<WorkloadInfo> (*describe)()) noexcept {
  describe_benchmarks = describe;
}

void register_workload(WorkloadEntry entry) noexcept {
  entries().push_back(entry);
}

std::vector<WorkloadInfo> describe_workloads() {
  if (describe_benchmarks != nullptr) return describe_benchmarks();
  std::vector<WorkloadInfo> described;
  for (const auto& entry : entries()) described.push_back(entry.describe());
  std::ranges::sort(described, {}, &WorkloadInfo::name);
  return described;
}

std::unique_ptr<Workload> prepare_workload(const FoundDevice& device, const Axes& axes) {
  const std::string& name = text_at(axes, "workload");
  for (const auto& entry : entries()) {
    if (entry.describe().name == name) return entry.prepare(device, axes);
  }
  throw WorkFailed(Outcome::unsupported, "this worker has no workload \"" + name + '"');
}

}  // namespace clrig
