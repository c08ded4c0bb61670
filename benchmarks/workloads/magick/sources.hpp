// The images that a process resizes in turn.
#pragma once

#include <Magick++.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/protocol/axes.hpp"

namespace clrig::magick {

struct MagickSource {
  std::string name;
  Magick::Image image;
  // What the image was decoded from, if each step is to do that again.
  std::optional<Magick::Blob> file;
  bool has_alpha = false;

  // Returns an image with pixels of its own, decoded or copied. ImageMagick would keep an image that it had
  // seen before on the device, and the upload would go unmeasured.
  [[nodiscard]] Magick::Image fresh() const;
};

struct MagickSources {
  // At least three, filled up with mirror images. Drivers recycle buffers, so if an image soon came round
  // again, a kernel that never ran could leave the right result behind.
  std::vector<MagickSource> ring;
  std::vector<std::string> warnings;
};

// Leaves out of a folder what cannot be decoded, or would not be `accelerated`. One file that cannot be
// decoded is unsupported.
MagickSources load_sources(const Axes& axes, bool accelerated = false);

}  // namespace clrig::magick
