// Reads the state, CPU time and memory of processes. A result is absent once the process has gone.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/util/aliases.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// Parents before their children.
std::vector<int> descendants_of(int pid);

std::vector<int> threads_of(int pid);

// Whether a signal has stopped the process. A debugger's stop does not count.
bool is_stopped(int pid);
// Of this process.
bool has_thread_in_ptrace_stop();

// For how long the calling thread has been ready to run and had no processor. Absent if the kernel does not
// count.
std::optional<Seconds> time_in_run_queue();

// The CPU time of all the process's threads.
std::optional<Seconds> cpu_time_of(int pid);

// The same plus the CPU time of its descendants, living or reaped.
std::optional<Seconds> family_cpu_time_of(int pid);
// Proportional set size: pages shared between processes, like the driver's code, are divided among them.
std::optional<double> host_memory_mib_of(int pid);

// The rest is Linux only.

std::vector<int> all_processes(const fs::path& proc = "/proc");
std::optional<int> process_of(int thread);
bool thread_exists(int thread);
// The sum of the lines "KEY: n kB" in a file like /proc/meminfo; absent if there are none.
std::optional<double> sum_mib(std::string_view text, std::string_view key);

}  // namespace clrig
