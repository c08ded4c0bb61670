// The axes and metrics that the image workloads share. The `images` axis is a size such as "3000x2000", for
// generated images, or a path.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/os/system.hpp"
#include "harness/protocol/axes.hpp"

namespace clrig {

inline constexpr std::size_t longest_side = 16000;

struct ImageSize {
  std::size_t width = 0;
  std::size_t height = 0;
};

// Absent if the text is not WIDTHxHEIGHT. Throws std::invalid_argument if it is, and is out of range.
std::optional<ImageSize> parse_image_size(std::string_view text);

// `images`, `max_images` and `decode`.
std::vector<Axis> image_axes();
Metric image_rate_metric();
Metric max_error_metric();
Metric kernels_per_step_metric();

// The declaration of the workload `resize`.
WorkloadInfo resize_info();

}  // namespace clrig
