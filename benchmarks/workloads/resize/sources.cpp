#include "benchmarks/workloads/resize/sources.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace clrig::resize {
namespace {

Source generated(ImageSize size, bool encoded) {
  auto pixels = generate_picture(size);
  return {generated_name,
          {size.width, size.height, 3},
          encoded ? std::make_shared<Source::Content>(encode_jpeg(size, pixels))
                  : std::make_shared<Source::Content>(std::move(pixels))};
}

}  // namespace

void Source::draw(std::span<std::uint8_t> pixels) const try {
  std::vector<std::uint8_t*> rows(shape.height);
  for (std::size_t y = 0; y < rows.size(); ++y)
    rows[y] = &pixels[(y + roll) % shape.height * pitch_of(shape)];

  if (const auto* bare = std::get_if<std::vector<std::uint8_t>>(content.get())) {
    const std::size_t length = shape.width * shape.channels;
    for (std::size_t y = 0; y < rows.size(); ++y) std::copy_n(&(*bare)[y * length], length, rows[y]);
  } else {
    decode_rows(std::get<std::string>(*content), rows);
  }
} catch (const CodecError& error) {
  refuse_picture(name, error.what());
}

Sources load_sources(const Axes& axes, std::size_t at_least) {
  Sources sources;
  auto& ring = sources.ring;
  if (const auto size = parse_image_size(text_at(axes, "images"))) {
    ring.push_back(generated(*size, flag_at(axes, "decode")));
  } else {
    const auto take = [&](const fs::path& file, std::string bytes, const ImageHeader& header) {
      ring.push_back({file, header.shape, std::make_shared<Source::Content>(std::move(bytes))});
    };
    sources.warnings = take_pictures(axes, ImageUser::resize, take);
  }
  // Whole rounds, so that each file weighs the same in the rate.
  const std::size_t originals = ring.size();
  const std::size_t rounds = round_up(at_least, originals) / originals;
  while (ring.size() < rounds * originals) {
    Source copy = ring[ring.size() % originals];
    copy.roll = ring.size() / originals * copy.shape.height / rounds;
    copy.name += fmt::format(", rolled by {} rows", copy.roll);
    ring.push_back(std::move(copy));
  }
  return sources;
}

}  // namespace clrig::resize
