#include "harness/os/processes.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>

#include "harness/os/system.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// Counted from 1, as proc(5) does.
std::string stat_text(int pid, std::size_t number) {
  // "pid (name) state parent ...", where the name may hold anything.
  const std::string stat = read_file(fs::path("/proc") / std::to_string(pid) / "stat").value_or("");
  const auto name_end = stat.rfind(')');
  if (name_end == std::string::npos) return "";
  const auto fields = split(std::string_view(stat).substr(name_end), ' ');
  return number - 2 < fields.size() ? fields[number - 2] : "";
}

std::optional<std::int64_t> stat_field(int pid, std::size_t number) {
  return parse_number<std::int64_t>(stat_text(pid, number));
}

Seconds reaped_cpu_time_of(int pid) {
  const auto clock_ticks = stat_field(pid, 16).value_or(0) + stat_field(pid, 17).value_or(0);
  return Seconds(static_cast<double>(clock_ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK)));
}

}  // namespace

std::vector<int> all_processes(const fs::path& proc) {
  std::vector<int> pids;
  std::error_code error;
  for (fs::directory_iterator entry(proc, error), end; !error && entry != end; entry.increment(error)) {
    if (const auto pid = parse_number<int>(entry->path().filename().string())) pids.push_back(*pid);
  }
  return pids;
}

std::vector<int> descendants_of(int pid) {
  std::multimap<std::int64_t, int> children;
  for (const int child : all_processes()) {
    if (const auto parent = stat_field(child, 4)) children.emplace(*parent, child);
  }
  std::vector<int> family{pid};
  for (std::size_t i = 0; i < family.size(); ++i) {
    while (const auto child = children.extract(family[i])) family.push_back(child.mapped());
  }
  family.erase(family.begin());
  return family;
}

std::vector<int> threads_of(int pid) {
  return all_processes(fs::path("/proc") / std::to_string(pid) / "task");
}

std::optional<int> process_of(int thread) {
  constexpr std::string_view label = "Tgid:\t";
  for (const auto& line :
       split(read_file(fs::path("/proc") / std::to_string(thread) / "status").value_or(""), '\n')) {
    if (line.starts_with(label)) return parse_number<int>(line.substr(label.size()));
  }
  return std::nullopt;
}

bool thread_exists(int thread) {
  return ::kill(thread, 0) == 0 || errno != ESRCH;
}

bool has_thread_in_ptrace_stop() {
  return std::ranges::any_of(threads_of(thread_id()), [](int thread) { return stat_text(thread, 3) == "t"; });
}

bool is_stopped(int pid) {
  return stat_text(pid, 3) == "T";
}

std::optional<Seconds> time_in_run_queue() {
  // Nanoseconds on a processor, nanoseconds waiting for one, and time slices. All are zero if they are not
  // counted.
  const auto fields = split(read_file("/proc/thread-self/schedstat").value_or(""), ' ');
  const auto waited =
      fields.size() > 1 && fields[0] != "0" ? parse_number<std::int64_t>(fields[1]) : std::nullopt;
  return waited ? std::optional<Seconds>(std::chrono::nanoseconds(*waited)) : std::nullopt;
}

std::optional<Seconds> cpu_time_of(int pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::optional<Seconds> family_cpu_time_of(int pid) {
  const auto descendants = descendants_of(pid);
  auto sum = cpu_time_of(pid);
  if (!sum) return std::nullopt;
  *sum += reaped_cpu_time_of(pid);
  for (const int member : descendants)
    *sum += cpu_time_of(member).value_or(Seconds{}) + reaped_cpu_time_of(member);
  return sum;
}

std::optional<double> host_memory_mib_of(int pid) {
  const fs::path process = fs::path("/proc") / std::to_string(pid);
  auto maps = read_file(process / "smaps_rollup");
  if (!maps) maps = read_file(process / "smaps");
  return sum_mib(maps.value_or(""), "Pss");
}

std::optional<double> sum_mib(std::string_view text, std::string_view key) {
  const std::string label = std::string(key) + ':';
  std::optional<double> sum;
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with(label)) sum = sum.value_or(0) + (std::strtod(&line[label.size()], nullptr) / 1024);
  }
  return sum;
}

}  // namespace clrig
