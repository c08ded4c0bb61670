// A driver's devices, under ids that hold from one process to the next.
#pragma once

#include <string>

#include "benchmarks/worker/opencl.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig {

struct FoundDevice {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  bool is_cpu = false;
  std::string id;
  // See ContextShape.
  std::vector<cl_device_id> companions;
  bool twice = false;
};

Listing list_devices(const Pin& pin);
FoundDevice find_device(const Pin& pin, const std::string& id, const ContextShape& context);

}  // namespace clrig
