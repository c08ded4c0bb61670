#include "harness/os/host_capacity.hpp"

#include <algorithm>
#include <limits>

namespace clrig {
namespace {

// A starting process runs a compiler or a linker too, and clrig needs a little itself.
constexpr double spare_processes = 2;
constexpr double thread_reserve = 0.125;
constexpr double memory_reserve = 0.02;
constexpr double files_per_process = 3;
constexpr double spare_files = 64;

double least_left(const std::vector<ResourceBudget>& budgets, double reserve) {
  double least = std::numeric_limits<double>::infinity();
  for (const ResourceBudget& budget : budgets)
    least = std::min(least, (budget.limit * (1 - reserve)) - budget.used);
  return least;
}

}  // namespace

HostMemory host_memory(const fs::path& root) {
  const auto budgets = memory_budgets(root);
  double limit = std::numeric_limits<double>::infinity();
  for (const ResourceBudget& budget : budgets) limit = std::min(limit, budget.limit);
  return {limit, least_left(budgets, memory_reserve)};
}

HostCapacity host_capacity(const ProcessUsage& each, double reserve, const fs::path& root) {
  const auto memory = memory_budgets(root);
  const auto [processes, resource] = std::min<std::pair<double, std::string>>({
      {(least_left(memory, reserve) / std::max(each.memory_mib, 1.0)) - spare_processes, "host-memory"},
      {(least_left(thread_budgets(root), thread_reserve) / std::max(each.threads, 1.0)) - spare_processes,
       "host-processes"},
      {(least_left(commit_budgets(root), reserve) / std::max(each.committed_mib, 1.0)) - spare_processes,
       "host-memory"},
      {(descriptors_left() - spare_files) / files_per_process, "host-files"},
  });
  return {static_cast<std::size_t>(std::max(processes, 0.0)), resource, least_left(memory, 0)};
}

}  // namespace clrig
