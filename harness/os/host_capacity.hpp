// How many more processes the host can take, so that clrig stops before it runs short.
#pragma once

#include <cstddef>
#include <string>

#include "harness/os/posix.hpp"

namespace clrig {

struct ProcessUsage {
  // At its peak, shared pages included, which errs on the safe side.
  double memory_mib = 0;
  double threads = 0;
  // Writable address space, used or not.
  double committed_mib = 0;
};

ProcessUsage process_usage_of(int pid);

struct HostCapacity {
  std::size_t processes = 0;
  // What would run short first: "host-memory", "host-processes" or "host-files".
  std::string resource;
  double free_memory_mib = 0;
};

// The least of the machine's and the control groups'. /proc and /sys are looked for under `root`.
struct HostMemory {
  double limit_mib = 0;
  // Less a small reserve, for clrig and the system.
  double free_mib = 0;
};
HostMemory host_memory(const fs::path& root = "/");

// Within the machine's limits, the control groups' and the user's, leaving the fraction `reserve` of memory
// and an eighth of the process ids unused. /proc and /sys are looked for under `root`.
HostCapacity host_capacity(const ProcessUsage& each, double reserve, const fs::path& root = "/");

// Raises this process's soft limit on descriptors to `needed`, as far as the hard limit allows.
void raise_open_file_limit(std::size_t needed);

}  // namespace clrig
