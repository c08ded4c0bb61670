#include "harness/trial/energy.hpp"

#include "harness/model/inputs.hpp"
#include "harness/util/containers.hpp"

namespace clrig {
namespace {

std::optional<std::string> meter_of(const TrialConfig& config, const std::string& device) {
  const bool uses_device = uses_opencl(config.axes);
  if (uses_device && contains(config.monitored, device)) return device;
  if (config.has_processor_meter && (!uses_device || is_cpu_id(device))) return processor_meter;
  return std::nullopt;
}

// A GPU's sensors cover the whole card, and so the work of anyone who shares it.
bool is_shared(const DeviceRecord& device, const GpuSamples& samples) {
  const GpuSample* sample = sample_for(samples.gpus, device.name.id);
  return sample == nullptr || sample->facts.mig || sample->facts.time_slicing == "vGPU" ||
         device.telemetry.value_or(Telemetry{}).other_users > 0;
}

void add_energy(double watts, Metrics& metrics) {
  metrics["watts"] = watts;
  if (const double steps = metrics.at("throughput"); steps > 0) metrics["joules_per_step"] = watts / steps;
}

}  // namespace

std::vector<Metric> energy_metrics() {
  return {{"watts", "W", Better::neither, "Mean power of the GPU, or of the processor if that does the work"},
          // A card draws several percent more once it is warm.
          {"joules_per_step", "J", Better::lower, "That power over the throughput, so idle power is included",
           true, Tolerance{10}}};
}

std::vector<std::string> meters_of(const TrialConfig& config) {
  std::vector<std::string> meters;
  for (const DeviceName& device : config.devices) {
    if (const auto meter = meter_of(config, device.id)) add_once(meters, *meter);
  }
  return meters;
}

void record_energy(TrialContext& context, const GpuSamples& samples) {
  Trial& trial = context.trial();
  std::map<std::string, double> watts;
  bool is_whole = true;
  for (DeviceRecord& device : trial.devices) {
    const std::string meter = meter_of(context.config(), device.name.id).value_or("");
    const bool is_processor = meter == processor_meter;
    if (!samples.watts.contains(meter) || (!is_processor && is_shared(device, samples))) {
      is_whole = false;
      continue;
    }
    watts[meter] = samples.watts.at(meter);
    // Several devices may be one processor.
    if (!is_processor || trial.devices.size() == 1) add_energy(watts[meter], device.metrics);
  }
  if (!is_whole) return;
  double sum = 0;
  for (const auto& meter : watts) sum += meter.second;
  add_energy(sum, trial.metrics);
}

}  // namespace clrig
