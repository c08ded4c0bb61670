#include "benchmarks/probes/gl/pictures.hpp"

#include "benchmarks/workloads/digest.hpp"

namespace clrig {

Pictures::Pictures(int its_side) : side(its_side) {
  const auto count = static_cast<std::uint32_t>(side * side);
  for (std::uint32_t slot = 0; slot < ring; ++slot) {
    FramePixels& input = inputs.at(slot);
    for (std::uint32_t i = 0; i < count; ++i) input.push_back(chain(chain(slot, 0x85ebca6b), i));
    const auto scrambled = [&](std::uint32_t i) { return chain(input[i], i); };
    for (std::uint32_t i = 0; i < count; ++i)
      results.at(slot).push_back(chain(scrambled(i), scrambled((i + 1) % count)));
  }
}

std::uint32_t key_of(std::uint32_t frame) {
  return chain(frame, 0xc2b2ae35);
}

}  // namespace clrig
