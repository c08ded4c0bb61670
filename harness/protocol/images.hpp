// The value of an `images` axis: a size such as "3000x2000", for generated images, or a path.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/protocol/posix.hpp"

namespace clrig {

struct ImageSize {
  std::size_t width = 0;
  std::size_t height = 0;
};

// Absent if the text is not WIDTHxHEIGHT. Throws std::invalid_argument if it is, and is out of range.
std::optional<ImageSize> parse_image_size(std::string_view text);

// The file itself, or a folder's JPEG and PNG files in the order of their names. Throws
// std::invalid_argument if there is none, or if one cannot be read or does not begin as those formats do.
std::vector<fs::path> image_files(const fs::path& path);

}  // namespace clrig
