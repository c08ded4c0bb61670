// Finds an OpenCL device in ImageMagick 7's list of devices.
#pragma once

#include <algorithm>
#include <vector>

#include "benchmarks/worker/devices.hpp"
#include "benchmarks/worker/platform.hpp"

namespace clrig::magick {

// ImageMagick 7 hides its device handles. Its list has the processors and GPUs of all platforms, in the
// loader's order, and leaves out platforms of OpenCL 1.0. A device that it does not list gets the list's
// length.
inline std::size_t index_in_device_list(cl_device_id device) {
  constexpr cl_device_type types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
  const Phase phase = progress().phase();
  std::vector<cl_device_id> listed;
  for (cl_platform_id platform : offered_platforms()) {
    const auto version =
        cl::text_info(CL(clGetPlatformInfo), platform, cl_platform_info{CL_PLATFORM_VERSION});
    cl_uint count = 0;
    cl::attempt(CL(clGetDeviceIDs), platform, types, 0U, nullptr, &count);
    if (count == 0 || version.starts_with("OpenCL 1.0 ")) continue;
    listed.resize(listed.size() + count);
    cl::call(CL(clGetDeviceIDs), platform, types, count, &listed[listed.size() - count], nullptr);
  }
  progress().enter(phase);
  return static_cast<std::size_t>(std::ranges::find(listed, device) - listed.begin());
}

}  // namespace clrig::magick
