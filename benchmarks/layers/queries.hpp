// What the layer's hooks share: queries of the driver, whose lists are empty if they fail, and ways to
// answer.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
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

// For the calls whose arguments end in (size, value, size returned).
template <class Item, class Function, class... Leading>
std::vector<Item> array_of(Function function, Leading... leading) {
  std::size_t bytes = 0;
  if (function(leading..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL's handles are pointers
  std::vector<Item> items(bytes / sizeof(Item));
  if (function(leading..., bytes, static_cast<void*>(items.data()), nullptr) != CL_SUCCESS) return {};
  return items;
}

template <class Function, class... Leading>
std::string text_of(Function function, Leading... leading) {
  const auto letters = array_of<char>(function, leading...);
  return {letters.begin(), std::ranges::find(letters, '\0')};
}

inline std::vector<cl_device_id> devices_of(cl_context context) {
  return array_of<cl_device_id>(below().clGetContextInfo, context, cl_context_info{CL_CONTEXT_DEVICES});
}

// All the devices of its platform, itself among them.
inline std::vector<cl_device_id> siblings_of(cl_device_id device) {
  cl_platform_id platform = nullptr;
  below().clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), static_cast<void*>(&platform),
                          nullptr);
  return devices_of(platform);
}

// Null if the properties name none.
inline cl_platform_id platform_in(const cl_context_properties* properties) {
  for (; properties != nullptr && properties[0] != 0; properties += 2) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): OpenCL passes it as an integer
    if (properties[0] == CL_CONTEXT_PLATFORM) return reinterpret_cast<cl_platform_id>(properties[1]);
  }
  return nullptr;
}

// Fails a clCreate call.
inline std::nullptr_t refuse(cl_int code, cl_int* error) {
  if (error != nullptr) *error = code;
  return nullptr;
}

// Answers a clGet...Info call with `data`.
inline cl_int answer(const void* data, size_t bytes, size_t room, void* value, size_t* size) {
  if (value != nullptr && room < bytes) return CL_INVALID_VALUE;
  if (value != nullptr && bytes > 0) std::memcpy(value, data, bytes);
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

}  // namespace clrig::layer
