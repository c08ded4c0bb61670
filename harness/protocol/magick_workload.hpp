// The declaration of magick-resize. Its worker is optional, so the harness must know it too.
#pragma once

#include "harness/protocol/axes.hpp"

namespace clrig {

inline constexpr const char* magick_advice =
    "run ci/imagemagick in clrig's source folder and build again, or configure with -DCLRIG_MAGICK=PREFIX";

inline WorkloadInfo magick_resize_info() {
  return {
      .name = "magick-resize",
      .version = 1,
      .help = "Magick++ resizes a decoded image to 400x400 (Lanczos), and its pixels are read back",
      .axes = {images_axis("images", "3000x2000", "The size of generated images, or the user's own"),
               integer_axis("max_images", 8, {1, 1024}, "How many of a folder's files each process holds"),
               boolean_axis("accelerate", true,
                            "Through OpenCL on the device, or by ImageMagick's CPU code")},
      .rate = {"image_rate", "images/s", Better::higher, "Images resized and checked"},
      .metrics = {{"kernels", "", Better::neither, "Kernels that a process completed on its device"},
                  {"kernels_per_step", "", Better::neither, "Two through OpenCL, and none without"},
                  {"max_error", "levels", Better::lower,
                   "A process's greatest difference from the CPU's result, in 255ths of the range"}},
      .worker = "clrig-worker-magick",
      .observed = true};
}

}  // namespace clrig
