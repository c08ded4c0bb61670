// Lists of platforms and devices that the layer queries. Each is empty if the query fails.
#pragma once

#include <vector>

#include "benchmarks/layers/dispatch.hpp"

namespace clrig::layer {

// For the calls whose arguments end in (capacity, array, count).
template <class Item, class Function, class... Leading>
std::vector<Item> list_of(Function function, Leading... leading) {
  cl_uint count = 0;
  if (function(leading..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Item> items(count);
  if (function(leading..., count, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

inline std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  return list_of<cl_device_id>(below().clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL});
}

inline std::vector<cl_device_id> devices_of(cl_context context) {
  std::size_t bytes = 0;
  below().clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes);
  std::vector<cl_device_id> devices(bytes / sizeof(cl_device_id));
  below().clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, static_cast<void*>(devices.data()), nullptr);
  return devices;
}

// All the devices of its platform, itself among them.
inline std::vector<cl_device_id> siblings_of(cl_device_id device) {
  cl_platform_id platform = nullptr;
  below().clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), static_cast<void*>(&platform),
                          nullptr);
  return devices_of(platform);
}

}  // namespace clrig::layer
