// The declaration of magick-resize. Its worker is optional, so the harness must know it too.
#pragma once

#include "harness/images/image_axes.hpp"

namespace clrig {

inline constexpr const char* magick_advice =
    "run ci/imagemagick in clrig's source folder and build again, or configure with -DCLRIG_MAGICK=PREFIX";

inline WorkloadInfo magick_resize_info() {
  auto axes = image_axes();
  axes.push_back(
      boolean_axis("accelerate", true, "Through OpenCL on the device, or by ImageMagick's CPU code"));
  return {.name = "magick-resize",
          .version = 1,
          .help = "Magick++ resizes a decoded image to 400x400 (Lanczos), and its pixels are read back",
          .axes = std::move(axes),
          .rate = image_rate_metric(),
          .metrics = {{"kernels", "", Better::neither, "Kernels that a worker completed on its device"},
                      kernels_per_step_metric(),
                      max_error_metric()},
          .worker = "clrig-worker-magick",
          .observed = true,
          .cannot_share = {
              {"contexts",
               "ImageMagick has one context for the whole process; its threads can use sharing=queues"}}};
}

}  // namespace clrig
