// Queries NVIDIA GPUs through NVML, which is loaded at run time, and sets their compute mode.
#pragma once

#include <string>
#include <vector>

#include "harness/protocol/devices.hpp"

namespace clrig {

// One sample for each of the devices that NVML knows; none where there is no NVML. Changes nothing.
std::vector<GpuSample> sample_gpus(const std::vector<std::string>& devices);

// The UUID of each GPU that this process may use. Throws std::runtime_error if NVML does not start.
std::vector<std::string> list_gpus();

// Succeeds at once if the device is in that mode. Throws std::runtime_error.
void set_compute_mode(const std::string& device, const std::string& mode);

}  // namespace clrig
