// What the axes `images` and `max_images` give to a workload that resizes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/protocol/axes.hpp"
#include "harness/protocol/images.hpp"

namespace clrig {

// Of every result.
inline constexpr std::size_t resized_side = 400;

inline constexpr const char* generated_name = "the generated image";

// RGB. Slopes, hard edges and fine noise, so that a wrong filter, a shift or a mirror image all show.
std::vector<std::uint8_t> generate_picture(ImageSize size);

struct ChosenFiles {
  std::vector<fs::path> files;
  // That the folder has more than `max_images`, if it does.
  std::vector<std::string> warnings;
};

// For an `images` that is a path.
ChosenFiles choose_files(const Axes& axes);
std::string read_picture(const fs::path& file);

// Throws an unsupported.
[[noreturn]] void refuse_picture(const std::string& name, const char* cause);

}  // namespace clrig
