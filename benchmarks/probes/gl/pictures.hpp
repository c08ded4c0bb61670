// What goes into each frame and what must come out, worked out on the host.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace clrig {

using FramePixels = std::vector<std::uint32_t>;

// Frames take the inputs in turn, so a stage that did not run leaves the wrong one's result.
struct Pictures {
  static constexpr std::size_t ring = 3;

  explicit Pictures(int its_side);

  [[nodiscard]] std::size_t pixels() const { return inputs[0].size(); }
  [[nodiscard]] std::size_t bytes() const { return pixels() * sizeof(std::uint32_t); }

  int side;
  std::array<FramePixels, ring> inputs;
  // Each pixel of a frame is its result's, exclusive-or the frame's key.
  std::array<FramePixels, ring> results;
};

std::uint32_t key_of(std::uint32_t frame);

}  // namespace clrig
