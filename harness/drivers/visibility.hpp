// The variables with which a scheduler or a user limits what a process sees.
#pragma once

#include <array>
#include <string_view>

#include "harness/util/containers.hpp"

namespace clrig {

// The variables that a scheduler sets for a job's GPUs, in order of precedence.
inline constexpr std::array visibility_variables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                 "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};

// Whether the variable selects drivers or devices, rather than changing how they behave.
inline bool chooses_devices(std::string_view variable) {
  return variable.starts_with("OCL_ICD_") || variable == "GPU_DEVICE_ORDINAL" ||
         variable == "ZE_AFFINITY_MASK" || contains(variable, "VISIBLE");
}

}  // namespace clrig
