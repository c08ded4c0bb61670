// Checks ImageMagick's result of resizing one image.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "benchmarks/workloads/pictures/pictures.hpp"

namespace clrig::magick {

inline constexpr std::size_t side = resized_side;

// `side` by `side`, RGBA, 16 bits a channel.
using Pixels = std::vector<std::uint16_t>;

class ExpectedImage {
 public:
  ExpectedImage(std::string name, Pixels from_cpu) : name_(std::move(name)), pixels_(std::move(from_cpu)) {}

  // The first result must be within a tolerance of the CPU's, and each later one the same as the first to
  // the last bit. Throws a wrong-result.
  void check(const Pixels& result);

  // The first result's greatest difference from the CPU's, in 255ths of the range.
  [[nodiscard]] double error() const { return error_; }

 private:
  void compare_with_cpu(const Pixels& result);

  std::string name_;
  // The CPU's result, until there is a first.
  Pixels pixels_;
  bool has_first_ = false;
  double error_ = 0;
};

}  // namespace clrig::magick
