// Decodes JPEG and PNG files in memory to pixels of 8 bits a channel, and encodes JPEG.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/images/image_axes.hpp"

namespace clrig {

struct Shape {
  std::size_t width = 0;
  std::size_t height = 0;
  // Grey, grey and alpha, RGB or RGBA.
  std::size_t channels = 0;

  [[nodiscard]] bool has_alpha() const { return channels % 2 == 0; }
};

// A file is damaged, or of a kind that is not read.
class CodecError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ImageHeader {
  // A palette counts as its colours, and a transparent colour as alpha.
  Shape shape;
  // CMYK, or any other colour space that is neither grey nor RGB. decode_rows() does not take these.
  bool cmyk = false;
  // An opaque palette, or opaque grey of up to 8 bits.
  bool indexed = false;
};

// These throw CodecError.
ImageHeader header_of(std::string_view file);
// Decodes the whole file to check it, keeping one row at a time.
void check_whole(std::string_view file);
// `rows` has a destination for each row of the image, from the top.
void decode_rows(std::string_view file, std::span<std::uint8_t*> rows);

// Encodes as a camera might: quality 90, with colour at half the resolution.
std::string encode_jpeg(ImageSize size, std::span<const std::uint8_t> rgb);

}  // namespace clrig
