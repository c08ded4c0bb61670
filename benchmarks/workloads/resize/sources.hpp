// The images that a process resizes in turn, and how they lie in memory.
#pragma once

#include <memory>
#include <variant>

#include "benchmarks/workloads/pictures/pictures.hpp"

namespace clrig::resize {

// In pixels. Rows are padded to whole pairs of blocks, so that kernels load whole, aligned vectors.
inline constexpr std::size_t block = 16;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// In bytes.
constexpr std::size_t pitch_of(const Shape& shape) {
  return round_up(shape.width, 2 * block) * shape.channels;
}

struct Source {
  // A file, or bare pixels.
  using Content = std::variant<std::string, std::vector<std::uint8_t>>;

  std::string name;
  Shape shape;
  std::shared_ptr<const Content> content;
  // By how many rows the picture is moved down, its last rows coming back at the top.
  std::size_t roll = 0;

  // Decodes or copies the image into `pixels`, and leaves the padding as it is. A damaged file is
  // unsupported.
  void draw(std::span<std::uint8_t> pixels) const;
};

struct Sources {
  std::vector<Source> ring;
  std::vector<std::string> warnings;
};

// Fills the ring up to `at_least` images with rolled copies, which cost a decoder no more than the originals
// do.
Sources load_sources(const Axes& axes, std::size_t at_least);

}  // namespace clrig::resize
