#include "harness/drivers/gpu_monitor.hpp"

#include "harness/drivers/pinning.hpp"

namespace clrig {

GpuMonitor::GpuMonitor(ProcessSet& process_set, std::vector<std::string> devices)
    : process_set_(&process_set), devices_(std::move(devices)) {
  if (!devices_.empty()) worker_ = &process_set.start({{plain_worker().string()}, unpinned_environment()});
}

void GpuMonitor::request() {
  if (worker_ != nullptr) worker_->tell(SampleGpus{devices_});
}

std::vector<GpuSample> GpuMonitor::collect() {
  if (worker_ == nullptr) return {};
  process_set_->wait_until([&] { return worker_->has<GpuSamples>() || worker_->is_done(); });
  return worker_->take<GpuSamples>().value_or(GpuSamples{}).gpus;
}

std::optional<std::string> GpuMonitor::problem() const {
  if (worker_ == nullptr) return std::nullopt;
  const auto& failed = worker_->failed();
  return failed ? std::optional("NVML failed: " + failed->failure.message) : std::nullopt;
}

const GpuSample* sample_for(const std::vector<GpuSample>& samples, const std::string& device) {
  for (const auto& sample : samples) {
    if (sample.facts.id == device) return &sample;
  }
  return nullptr;
}

}  // namespace clrig
