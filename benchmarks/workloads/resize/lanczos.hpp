// The Lanczos filter, and a reference resize in double precision on the host.
#pragma once

#include "benchmarks/workloads/resize/sources.hpp"

namespace clrig::resize {

// The source rows or columns that one row or column of the result draws on. The weights add up to one.
struct Taps {
  std::size_t first = 0;
  std::vector<double> weights;

  [[nodiscard]] std::size_t end() const { return first + weights.size(); }
};

// Lanczos with three lobes, widened when shrinking, and cut off at the image's edges.
std::vector<Taps> lanczos_taps(std::size_t from, std::size_t to);

// `side` by `side`, in levels from 0 to 255, not rounded. Colours are weighed by their opacity.
std::vector<double> reference(const Shape& shape, std::span<const std::uint8_t> pixels, std::size_t side);

}  // namespace clrig::resize
