#include "benchmarks/workloads/magick/expectation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "benchmarks/worker/failure.hpp"

namespace clrig::magick {
namespace {

// In 255ths of the range. docs/workloads.md has the differences that sound drivers give.
constexpr double tolerance = 2;

constexpr std::size_t channels = 4;
constexpr std::size_t alpha = 3;
constexpr double full = 65535;

// Colours are weighed by their opacity: under a clear pixel they come from dividing by nearly nothing.
double level(const Pixels& pixels, std::size_t index) {
  const std::size_t channel = index % channels;
  const double opacity = channel == alpha ? 1 : pixels[index - channel + alpha] / full;
  return 255 * opacity * pixels[index] / full;
}

std::string place_of(std::size_t index) {
  constexpr std::array names{"red", "green", "blue", "alpha"};
  const std::size_t pixel = index / channels;
  return fmt::format("{} at ({}, {})", names.at(index % channels), pixel % side, pixel / side);
}

}  // namespace

void ExpectedImage::compare_with_cpu(const Pixels& result) {
  std::size_t worst = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (const double error = std::abs(level(result, i) - level(pixels_, i)); error > error_) {
      error_ = error;
      worst = i;
    }
  }
  if (error_ <= tolerance) return;
  throw wrong_result("resizing {}: {} is {:.1f} of 255, and {:.1f} on the CPU", name_, place_of(worst),
                     level(result, worst), level(pixels_, worst));
}

void ExpectedImage::check(const Pixels& result) {
  if (!has_first_) {
    compare_with_cpu(result);
    pixels_ = result;
    has_first_ = true;
  } else if (result != pixels_) {
    const auto [got, first] = std::ranges::mismatch(result, pixels_);
    throw wrong_result("resizing {}: {} is {} of 65535, and was {} the first time", name_,
                       place_of(static_cast<std::size_t>(got - result.begin())), *got, *first);
  }
}

}  // namespace clrig::magick
