#include "benchmarks/worker/workload.hpp"

#include <algorithm>

namespace clrig {
namespace {

std::vector<WorkloadEntry>& entries() {
  static std::vector<WorkloadEntry> all;
  return all;
}

std::vector<WorkloadInfo> (*describe_benchmarks)() = nullptr;

}  // namespace

void Workload::warm_up() {
  // Some drivers compile at the first launch and again at the second, once they know its shape.
  constexpr int steps = 3;
  for (int done = 0; done < steps; ++done) step();
  verify();
}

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

std::unique_ptr<Workload> prepare_workload(const Prepare& order) {
  const std::string& name = text_at(order.axes, "workload");
  for (const auto& entry : entries()) {
    if (entry.describe().name == name) return entry.prepare(order);
  }
  throw WorkFailed(Outcome::unsupported, "this worker has no workload \"" + name + '"');
}

}  // namespace clrig
