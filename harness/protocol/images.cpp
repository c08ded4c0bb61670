#include "harness/protocol/images.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <system_error>

#include "harness/protocol/words.hpp"

namespace clrig {
namespace {

// Hidden files are left out: macOS leaves one beside each picture, with the same ending.
bool is_named_as_image(const fs::path& file) {
  std::string ending = file.extension();
  std::ranges::transform(ending, ending.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return !file.filename().string().starts_with('.') &&
         (ending == ".jpg" || ending == ".jpeg" || ending == ".png");
}

void check_format(const fs::path& file) {
  // Without blocking, in case it is a pipe.
  const Descriptor opened = open_file(file, O_RDONLY | O_NONBLOCK);
  std::array<char, 4> head{};
  const bool whole = fs::is_regular_file(file) && ::read(opened.get(), head.data(), head.size()) == 4;
  const std::string_view start(head.data(), head.size());
  if (!whole || (!start.starts_with("\xff\xd8\xff") && start != "\x89PNG"))
    throw std::invalid_argument(file.string() + " is not a JPEG or PNG file");
}

std::vector<fs::path> images_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (is_named_as_image(entry.path()) && !entry.is_directory()) files.push_back(entry.path());
  }
  if (files.empty()) throw std::invalid_argument(folder.string() + " holds no .jpg, .jpeg or .png file");
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::optional<ImageSize> parse_image_size(std::string_view text) {
  const auto sides = split(text, 'x');
  if (sides.size() != 2) return std::nullopt;
  const auto width = parse_number<std::size_t>(sides[0]);
  const auto height = parse_number<std::size_t>(sides[1]);
  if (!width || !height) return std::nullopt;
  if (std::min(*width, *height) < 1 || std::max(*width, *height) > longest_side) {
    throw std::invalid_argument("each side of " + std::string(text) + " must be from 1 to " +
                                std::to_string(longest_side));
  }
  return ImageSize{*width, *height};
}

std::vector<fs::path> image_files(const fs::path& path) try {
  auto files = fs::is_directory(path) ? images_in(path) : std::vector{path};
  std::ranges::for_each(files, check_format);
  return files;
} catch (const fs::filesystem_error& error) {
  throw std::invalid_argument("cannot read " + error.path1().string() + ": " + error.code().message());
} catch (const std::system_error& error) {
  throw std::invalid_argument(error.what());
}

std::vector<Axis> image_axes() {
  return {images_axis("images", "3000x2000", "The size of generated images, or the user's own"),
          integer_axis("max_images", 8, {1, 1024}, "How many of a folder's files each process holds"),
          boolean_axis("decode", false, "Whether each step also decodes its image from JPEG or PNG")};
}

Metric image_rate_metric() {
  return {"image_rate", "images/s", Better::higher, "Images resized and checked"};
}

Metric kernels_per_step_metric() {
  return {"kernels_per_step", "", Better::neither,
          "Two for separate passes, one for fused passes, and none without OpenCL"};
}

Metric max_error_metric() {
  return {"max_error", "levels", Better::lower,
          "A process's greatest difference from the host's result, in 255ths of the range"};
}

}  // namespace clrig
