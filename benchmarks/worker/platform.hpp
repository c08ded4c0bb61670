// A worker's first OpenCL calls, which check that the loader gave the driver that was asked for.
#pragma once

#include <string>
#include <vector>

#include "benchmarks/worker/opencl.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig {

struct PinnedPlatforms {
  // Empty if the driver loads but offers no platform, as NVIDIA's does when it sees no GPU.
  std::vector<cl_platform_id> platforms;
  std::string build_id;
};

// Every platform that the loader lists.
std::vector<cl_platform_id> offered_platforms();

// The loader's platforms that belong to the pinned library. If it has only others, that is a fallback.
PinnedPlatforms open_platforms(const Pin& pin);

// The file that holds the ICD loader.
std::string loader_in_use();

}  // namespace clrig
