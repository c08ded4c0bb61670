#include "benchmarks/layers/observe_devices.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

// For the calls that end in a capacity, a place and a count. Empty if the call fails.
template <class Item, class Function, class... Leading>
std::vector<Item> list_of(Function function, Leading... leading) {
  cl_uint count = 0;
  if (function(leading..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Item> items(count);
  if (function(leading..., count, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

// First called once a context exists, so it is never the process's first contact with a driver.
const std::vector<cl_device_id>& all_devices() {
  // Never freed: calls may arrive while the process exits.
  static const auto* const all = [] {
    auto* devices = new std::vector<cl_device_id>;
    for (auto* platform : list_of<cl_platform_id>(below().clGetPlatformIDs)) {
      const cl_device_type any = CL_DEVICE_TYPE_ALL;
      std::ranges::copy(list_of<cl_device_id>(below().clGetDeviceIDs, platform, any),
                        std::back_inserter(*devices));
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
  std::size_t bytes = 0;
  below().clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes);
  std::vector<cl_device_id> devices(std::max<std::size_t>(1, bytes / sizeof(cl_device_id)));
  below().clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, static_cast<void*>(devices.data()), nullptr);
  std::set<DeviceCounts*> distinct;
  for (auto* device : devices) distinct.insert(&counts_of(device));
  for (DeviceCounts* counts : distinct) ++counts->contexts;
}

}  // namespace clrig::layer
