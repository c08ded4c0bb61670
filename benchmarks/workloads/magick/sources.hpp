// The decoded images that a process resizes in turn.
#pragma once

#include <Magick++.h>

#include <string>
#include <vector>

#include "harness/protocol/axes.hpp"

namespace clrig::magick {

struct Source {
  std::string name;
  Magick::Image image;
};

struct Sources {
  // At least three, filled up with mirror images. Drivers recycle buffers, so if an image soon came round
  // again, a kernel that never ran could leave the right result behind.
  std::vector<Source> ring;
  // The folder's files beyond `max_images`.
  std::size_t left_out = 0;
};

// A file that cannot be decoded is unsupported.
Sources load_sources(const Axes& axes);

}  // namespace clrig::magick
