#include "benchmarks/workloads/resize/lanczos.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "harness/protocol/progress.hpp"

namespace clrig::resize {
namespace {

constexpr double lobes = 3;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

void add_row(const Shape& shape, const std::uint8_t* row, double weight, std::vector<double>& sums) {
  if (shape.has_alpha()) {
    for (std::size_t pixel = 0; pixel < shape.width * shape.channels; pixel += shape.channels) {
      const std::size_t alpha = pixel + shape.channels - 1;
      const double opacity = weight * row[alpha];
      for (std::size_t i = pixel; i < alpha; ++i) sums[i] += opacity * row[i];
      sums[alpha] += opacity;
    }
    return;
  }
  // In runs of a fixed length and through a copy, which compilers vectorise. This is most of the set-up time.
  for (std::size_t first = 0; first < sums.size(); first += block) {
    std::array<std::uint8_t, block> levels{};
    std::copy_n(row + first, block, levels.begin());
    for (std::size_t i = 0; i < block; ++i) sums[first + i] += weight * levels[i];
  }
}

void add_pixel(const Shape& shape, const std::vector<double>& row, const Taps& across,
               std::vector<double>& result) {
  std::array<double, 4> sums{};
  for (std::size_t channel = 0; channel < shape.channels; ++channel) {
    double sum = 0;
    for (std::size_t x = across.first; x < across.end(); ++x)
      sum += across.weights[x - across.first] * row[(x * shape.channels) + channel];
    sums[channel] = sum;
  }
  const std::size_t last = shape.channels - 1;
  for (std::size_t channel = 0; channel < shape.channels; ++channel) {
    double level = sums[channel];
    if (shape.has_alpha() && channel < last) level = sums[last] > 0 ? level / sums[last] : 0;
    result.push_back(std::clamp(level, 0.0, 255.0));
  }
}

}  // namespace

std::vector<Taps> lanczos_taps(std::size_t from, std::size_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double scale = std::max(step, 1.0);
  std::vector<Taps> all(to);
  for (std::size_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    auto& [first, weights] = all[i];
    first = static_cast<std::size_t>(std::max(std::round(centre - (lobes * scale)), 0.0));
    const auto end = std::min(static_cast<std::size_t>(std::round(centre + (lobes * scale))), from);
    for (std::size_t tap = first; tap < end; ++tap) {
      const double distance = (static_cast<double>(tap) + 0.5 - centre) / scale;
      weights.push_back(sinc(distance) * sinc(distance / lobes));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
  }
  return all;
}

std::vector<double> reference(const Shape& shape, std::span<const std::uint8_t> pixels, std::size_t side) {
  const auto columns = lanczos_taps(shape.width, side);
  std::vector<double> result;
  result.reserve(side * side * shape.channels);
  for (const Taps& down : lanczos_taps(shape.height, side)) {
    std::vector<double> row(pitch_of(shape));
    for (std::size_t y = down.first; y < down.end(); ++y)
      add_row(shape, &pixels[y * row.size()], down.weights[y - down.first], row);
    for (const Taps& across : columns) add_pixel(shape, row, across, result);
    progress().beat();
  }
  return result;
}

}  // namespace clrig::resize
