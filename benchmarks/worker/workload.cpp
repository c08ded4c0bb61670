#include "benchmarks/worker/workload.hpp"

#include <algorithm>

#include "benchmarks/worker/thread_lock.hpp"

namespace clrig {

void Workload::warm_up() {
  // Some drivers compile at the first launch and again at the second, once they know its shape.
  constexpr int steps = 3;
  for (int done = 0; done < steps; ++done) step();
  verify();
}

std::vector<WorkloadInfo> describe_workloads() {
  if (!RegisterBenchmarks::entries().empty()) return RegisterBenchmarks::entries().front()();
  auto described =
      map_to_vector(Register<WorkloadEntry>::entries(), [](auto entry) { return entry.describe(); });
  std::ranges::sort(described, {}, &WorkloadInfo::name);
  return described;
}

std::unique_ptr<Workload> prepare_workload(const Prepare& order) {
  const std::string& name = text_at(order.axes, "workload");
  for (const auto& entry : Register<WorkloadEntry>::entries()) {
    if (entry.describe().name == name) return entry.prepare(order);
  }
  throw WorkFailed(Outcome::unsupported, "this worker has no workload \"" + name + '"');
}

FoundDevice device_for(const Prepare& order) {
  static std::timed_mutex listing;
  const auto lock = lock_with_progress(listing);
  return find_device(order.pin, order.device, order.context);
}

}  // namespace clrig
