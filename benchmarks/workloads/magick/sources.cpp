#include "benchmarks/workloads/magick/sources.hpp"

#include "benchmarks/workloads/pictures/codecs.hpp"
#include "benchmarks/workloads/pictures/pictures.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::magick {
namespace {

// From memory, since ImageMagick reads a syntax of its own into file names.
Magick::Image decode(const Magick::Blob& file, const std::string& name) {
  Magick::Image image;
  try {
    image.read(file);
  } catch (const Magick::Exception& error) {
    // Warnings are thrown too, about a colour profile for instance, after the image has been read.
    if (dynamic_cast<const Magick::Warning*>(&error) == nullptr || !image.isValid())
      refuse_picture(name, error.what());
  }
  return image;
}

Source from_bytes(const fs::path& name, const std::string& bytes, bool keep_file) {
  const Magick::Blob file(bytes.data(), bytes.size());
  return {name.filename(), decode(file, name), keep_file ? std::optional(file) : std::nullopt};
}

Source generate(ImageSize size, bool encoded) {
  const auto pixels = generate_picture(size);
  if (encoded) return from_bytes(generated_name, encode_jpeg(size, pixels), true);
  return {generated_name, {size.width, size.height, "RGB", MagickCore::CharPixel, pixels.data()}};
}

Source mirrored(Source source, void (Magick::Image::*mirror)()) {
  (source.image.*mirror)();
  source.name += ", mirrored";
  if (source.file) {
    // In the original's format and quality, so that a step has only to decode.
    source.image.quiet(true);
    source.image.write(&source.file.emplace());
    source.image = source.fresh();
  }
  return source;
}

}  // namespace

Magick::Image Source::fresh() const {
  if (file) return decode(*file, name);
  Magick::Image copy = image;
  // Asking for pixels to change is what makes the copy.
  copy.modifyImage();
  copy.getPixels(0, 0, 1, 1);
  return copy;
}

Sources load_sources(const Axes& axes) {
  Sources sources;
  auto& ring = sources.ring;
  const bool in_step = flag_at(axes, "decode");
  if (const auto size = parse_image_size(text_at(axes, "images"))) {
    ring.push_back(generate(*size, in_step));
  } else {
    const ChosenFiles chosen = choose_files(axes);
    sources.warnings = chosen.warnings;
    for (const auto& file : chosen.files) {
      ring.push_back(from_bytes(file, read_picture(file), in_step));
      progress().beat();
    }
  }
  if (ring.size() == 1) ring.push_back(mirrored(ring[0], &Magick::Image::flip));
  if (ring.size() == 2) ring.push_back(mirrored(ring[0], &Magick::Image::flop));
  return sources;
}

}  // namespace clrig::magick
