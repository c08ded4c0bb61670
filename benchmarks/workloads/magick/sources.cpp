#include "benchmarks/workloads/magick/sources.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "benchmarks/worker/failure.hpp"
#include "harness/protocol/images.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::magick {
namespace {

// Slopes, hard edges and fine noise, so that a wrong filter, a shift or a mirror image all show.
Source generate(ImageSize size) {
  std::vector<std::uint8_t> pixels;
  pixels.reserve(3 * size.width * size.height);
  std::uint32_t noise = 1;
  for (std::size_t y = 0; y < size.height; ++y) {
    for (std::size_t x = 0; x < size.width; ++x) {
      noise = (noise * 1664525U) + 1013904223U;
      const std::size_t across = 192 * x / size.width;
      const std::size_t down = 192 * y / size.height;
      const bool dark = ((across / 11) + (down / 7)) % 2 == 0;
      for (const std::size_t level : {across, down, dark ? std::size_t{16} : std::size_t{176}})
        pixels.push_back(static_cast<std::uint8_t>(level + 16 + (noise >> 27U)));
    }
  }
  return {"the generated image", {size.width, size.height, "RGB", MagickCore::CharPixel, pixels.data()}};
}

// From memory, since ImageMagick reads a syntax of its own into file names.
Source decode(const fs::path& file) {
  const auto bytes = read_file(file);
  if (!bytes)
    throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  Source source{file.filename()};
  try {
    source.image.read(Magick::Blob(bytes->data(), bytes->size()));
  } catch (const Magick::Exception& error) {
    // Warnings are thrown too, about a colour profile for instance, after the image has been read.
    if (dynamic_cast<const Magick::Warning*>(&error) == nullptr || !source.image.isValid())
      throw WorkFailed(Outcome::unsupported,
                       fmt::format("cannot decode {}: {}", file.string(), error.what()));
  }
  return source;
}

Source mirrored(Source source, void (Magick::Image::*mirror)()) {
  (source.image.*mirror)();
  source.name += ", mirrored";
  return source;
}

}  // namespace

Sources load_sources(const Axes& axes) {
  Sources sources;
  auto& ring = sources.ring;
  const std::string& images = text_at(axes, "images");
  if (const auto size = parse_image_size(images)) {
    ring.push_back(generate(*size));
  } else {
    auto files = image_files(images);
    const auto kept = std::min(files.size(), static_cast<std::size_t>(integer_at(axes, "max_images")));
    sources.left_out = files.size() - kept;
    files.resize(kept);
    for (const auto& file : files) {
      ring.push_back(decode(file));
      progress().beat();
    }
  }
  if (ring.size() == 1) ring.push_back(mirrored(ring[0], &Magick::Image::flip));
  if (ring.size() == 2) ring.push_back(mirrored(ring[0], &Magick::Image::flop));
  return sources;
}

}  // namespace clrig::magick
