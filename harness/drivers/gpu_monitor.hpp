// Samples GPUs' clocks, temperature, power and memory during a trial.
#pragma once

#include <string>
#include <vector>

#include "harness/process/process_set.hpp"

namespace clrig {

// Calls NVML in a worker of its own. If NVML fails or hangs, there are no samples and the trial is otherwise
// unaffected.
class GpuMonitor {
 public:
  // With no devices it starts no process.
  GpuMonitor(ProcessSet& process_set, std::vector<std::string> devices);

  // request() returns at once, so a sample can be taken at a chosen time and collected later.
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
