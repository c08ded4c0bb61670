#include "benchmarks/workloads/pictures/pictures.hpp"

#include "benchmarks/worker/failure.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig {

std::vector<std::uint8_t> generate_picture(ImageSize size) {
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
  return pixels;
}

std::vector<std::string> take_pictures(const Axes& axes, ImageUser user, const TakeImage& take) try {
  TakenImages taken = take_images(image_request(axes, user), take, [] { progress().beat(); });
  progress_page().images_digest = taken.digest;
  return std::move(taken.warnings);
} catch (const ImagesRefused& error) {
  throw WorkFailed(Outcome::unsupported, error.what());
} catch (const CodecError& error) {
  refuse_picture(text_at(axes, "images"), error.what());
}

void refuse_picture(const std::string& name, const char* cause) {
  throw unsupported("cannot decode {}: {}", name, cause);
}

}  // namespace clrig
