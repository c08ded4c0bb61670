#include "benchmarks/layers/observe_devices.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "benchmarks/layers/queries.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

// First called once a context exists, so it is never the process's first contact with a driver.
const std::vector<cl_device_id>& all_devices() {
  // Never freed: calls may arrive while the process exits.
  static const auto* const all = [] {
    auto* devices = new std::vector<cl_device_id>;
    for (auto* platform : list_of<cl_platform_id>(below().clGetPlatformIDs)) {
      std::ranges::copy(devices_of(platform), std::back_inserter(*devices));
    }
    return devices;
  }();
  return *all;
}

cl_device_id parent_of(cl_device_id device) {
  cl_device_id parent = nullptr;
  below().clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), static_cast<void*>(&parent),
                          nullptr);
  return parent == device ? nullptr : parent;
}

DeviceCounts& counts_of(cl_device_id device) {
  auto& counts = progress_page().observed.devices;
  for (; device != nullptr; device = parent_of(device)) {
    const auto found = std::ranges::find(all_devices(), device);
    if (found == all_devices().end()) continue;
    const auto index = static_cast<std::size_t>(found - all_devices().begin());
    if (index + 1 >= counts.size()) break;
    counts.at(index).handle = reinterpret_cast<std::uintptr_t>(device);
    return counts.at(index);
  }
  return counts.back();
}

}  // namespace

DeviceCounts& counts_of(cl_command_queue queue) {
  cl_device_id device = nullptr;
  below().clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device),
                                nullptr);
  return counts_of(device);
}

void count_context(cl_context context) {
  auto devices = devices_of(context);
  // It still counts, as one that could not be placed.
  if (devices.empty()) devices.push_back(nullptr);
  std::set<DeviceCounts*> distinct;
  for (auto* device : devices) distinct.insert(&counts_of(device));
  for (DeviceCounts* counts : distinct) ++counts->contexts;
}

}  // namespace clrig::layer
