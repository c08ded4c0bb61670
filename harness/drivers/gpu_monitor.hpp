#pragma once

#include <string>
#include <vector>

#include "harness/process/process_set.hpp"

namespace clrig {

// NVML, through a worker of its own. If that fails or hangs, there are no samples and nothing else changes.
class GpuMonitor {
 public:
  // With no devices it starts no process.
  GpuMonitor(ProcessSet& process_set, std::vector<std::string> devices);

  // In two halves, so that a sample can be timed without waiting for it.
  void request();
  std::vector<GpuSample> collect();
  std::vector<GpuSample> sample() {
    request();
    return collect();
  }

  // Why there are no samples, if NVML broke.
  [[nodiscard]] std::optional<std::string> problem() const;

 private:
  ProcessSet* process_set_;
  std::vector<std::string> devices_;
  ChildProcess* worker_ = nullptr;
};

// Null if there is none.
const GpuSample* sample_for(const std::vector<GpuSample>& samples, const std::string& device);

}  // namespace clrig
