#include "harness/os/host_capacity.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <vector>

#include "harness/os/procfs.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// A starting process runs a compiler or a linker too, and clrig needs a little itself.
constexpr double spare_processes = 2;
constexpr double thread_reserve = 0.125;
constexpr double memory_reserve = 0.02;
constexpr double files_per_process = 3;
constexpr double spare_files = 64;

struct Budget {
  double limit;
  double used;
};

// Absent if the file is missing or holds "max".
std::optional<double> number_in(const fs::path& file) {
  return parse_number<double>(trim(read_file(file).value_or("")));
}

// The number after a label at the start of a line.
std::optional<double> labelled_number(const std::string& text, const std::string& label) {
  const auto at = ('\n' + text).find('\n' + label);
  if (at == std::string::npos) return std::nullopt;
  return std::strtod(&text[at + label.size()], nullptr);
}

// This process's cgroups and their ancestors, in both cgroup v1 and v2.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> groups;
  for (const auto& line : split(read_file(root / "proc/self/cgroup").value_or(""), '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    groups.push_back(root / "sys/fs/cgroup" / fields[1]);
    for (const auto& name : fs::path(fields[2]).relative_path()) groups.push_back(groups.back() / name);
  }
  return groups;
}

std::vector<Budget> memory_budgets(const fs::path& root) {
  const std::string machine = read_file(root / "proc/meminfo").value_or("");
  const double available = sum_mib(machine, "MemAvailable").value_or(sum_mib(machine, "MemFree").value_or(0));
  std::vector<Budget> budgets;
  if (const auto total = sum_mib(machine, "MemTotal")) budgets.push_back({*total, *total - available});
  for (const auto& group : control_groups(root)) {
    const std::string stat = read_file(group / "memory.stat").value_or("");
    const auto cached = [&](const std::string& label) {
      return labelled_number(stat, "total_" + label).value_or(labelled_number(stat, label).value_or(0));
    };
    // As in MemAvailable. A job that has just built something may have filled its limit with cached files.
    const double reclaimable = cached("inactive_file ") + cached("active_file ");
    const double used =
        number_in(group / "memory.current").value_or(number_in(group / "memory.usage_in_bytes").value_or(0));
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (const auto limit = number_in(group / file))
        budgets.push_back({*limit / mib, (used - reclaimable) / mib});
    }
  }
  return budgets;
}

// Applies only under strict overcommit, where the kernel promises no more memory than it has.
std::vector<Budget> commit_budgets(const fs::path& root) {
  if (number_in(root / "proc/sys/vm/overcommit_memory") != 2) return {};
  const std::string machine = read_file(root / "proc/meminfo").value_or("");
  return {{sum_mib(machine, "CommitLimit").value_or(0), sum_mib(machine, "Committed_AS").value_or(0)}};
}

double own_users_threads(const fs::path& root) {
  double threads = 0;
  for (const int pid : all_processes(root / "proc")) {
    const std::string status = read_file(root / "proc" / std::to_string(pid) / "status").value_or("");
    if (labelled_number(status, "Uid:") == ::getuid())
      threads += labelled_number(status, "Threads:").value_or(0);
  }
  return threads;
}

std::vector<Budget> thread_budgets(const fs::path& root) {
  std::vector<Budget> budgets;
  // "0.1 0.2 0.3 running/existing last-pid"
  const double existing =
      std::strtod(split(read_file(root / "proc/loadavg").value_or(""), '/').back().c_str(), nullptr);
  for (const char* file : {"proc/sys/kernel/pid_max", "proc/sys/kernel/threads-max"}) {
    if (const auto limit = number_in(root / file)) budgets.push_back({*limit, existing});
  }
  for (const auto& group : control_groups(root)) {
    if (const auto limit = number_in(group / "pids.max"))
      budgets.push_back({*limit, number_in(group / "pids.current").value_or(0)});
  }
  if (rlimit limit{}; ::getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    budgets.push_back({static_cast<double>(limit.rlim_cur), own_users_threads(root)});
  }
  return budgets;
}

double least_left(const std::vector<Budget>& budgets, double reserve) {
  double least = std::numeric_limits<double>::infinity();
  for (const Budget& budget : budgets) least = std::min(least, (budget.limit * (1 - reserve)) - budget.used);
  return least;
}

double files_left() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const auto open = std::distance(fs::directory_iterator("/proc/self/fd"), fs::directory_iterator());
  return static_cast<double>(limit.rlim_max) - static_cast<double>(open) - spare_files;
}

}  // namespace

SystemFacts system_facts() {
  utsname system{};
  ::uname(&system);
  cpu_set_t allowed{};
  const bool restricted = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return {std::data(system.nodename), std::data(system.sysname), std::data(system.release),
          std::data(system.machine),
          restricted ? CPU_COUNT(&allowed) : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN))};
}

std::size_t physical_memory_bytes() {
  return static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
}

ProcessUsage process_usage_of(int pid) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status").value_or("");
  return {sum_mib(status, "VmHWM").value_or(sum_mib(status, "VmRSS").value_or(0)),
          labelled_number(status, "Threads:").value_or(0), sum_mib(status, "VmData").value_or(0)};
}

HostMemory host_memory(const fs::path& root) {
  const auto budgets = memory_budgets(root);
  double limit = std::numeric_limits<double>::infinity();
  for (const Budget& budget : budgets) limit = std::min(limit, budget.limit);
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
      {files_left() / files_per_process, "host-files"},
  });
  return {static_cast<std::size_t>(std::max(processes, 0.0)), resource, least_left(memory, 0)};
}

void raise_open_file_limit(std::size_t needed) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  limit.rlim_cur = std::min<rlim_t>(needed, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace clrig
