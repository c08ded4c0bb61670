// Generates or loads the images that the axes `images` and `max_images` ask for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/images/image_files.hpp"
#include "harness/protocol/axes.hpp"

namespace clrig {

// The width and height of every result.
inline constexpr std::size_t resized_side = 400;

inline constexpr const char* generated_name = "the generated image";

// RGB. Slopes, hard edges and fine noise, so that a wrong filter, a shift or a mirror image all show.
std::vector<std::uint8_t> generate_picture(ImageSize size);

// For an `images` that is a path. Puts the files' digest on the progress page, and returns warnings of what
// was left out. If nothing can be used, that is unsupported.
std::vector<std::string> take_pictures(const Axes& axes, ImageUser user, const TakeImage& take);

// Throws `unsupported`.
[[noreturn]] void refuse_picture(const std::string& name, const char* cause);

}  // namespace clrig
