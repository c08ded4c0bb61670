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

cl_device_id root_of(cl_device_id device) {
  while (device != nullptr && std::ranges::count(all_devices(), device) == 0) device = parent_of(device);
  return device;
}

DeviceCounts& counts_on(cl_device_id device) {
  auto& counts = progress_page().observed.devices;
  device = root_of(device);
  const auto index =
      static_cast<std::size_t>(std::ranges::find(all_devices(), device) - all_devices().begin());
  if (device == nullptr || index + 1 >= counts.size()) return counts.back();
  counts.at(index).handle = reinterpret_cast<std::uintptr_t>(device);
  return counts.at(index);
}

}  // namespace

cl_device_id root_device_of(cl_command_queue queue) {
  cl_device_id device = nullptr;
  below().clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device),
                                nullptr);
  return root_of(device);
}

DeviceCounts& counts_of(cl_command_queue queue) {
  return counts_on(root_device_of(queue));
}

void count_context(cl_context context) {
  auto devices = devices_of(context);
  // A context whose devices are unknown is counted in the last entry.
  if (devices.empty()) devices.push_back(nullptr);
  std::set<DeviceCounts*> distinct;
  for (auto* device : devices) distinct.insert(&counts_on(device));
  for (DeviceCounts* counts : distinct) ++counts->contexts;
}

}  // namespace clrig::layer
