#include "benchmarks/workloads/magick/sources.hpp"

#include "benchmarks/workloads/pictures/pictures.hpp"

namespace clrig::magick {
namespace {

// From memory, since ImageMagick reads a syntax of its own into file names.
Magick::Image decode(const Magick::Blob& file) {
  Magick::Image image;
  try {
    image.read(file);
  } catch (const Magick::Exception& error) {
    // Warnings are thrown too, about a colour profile for instance, after the image has been read.
    if (dynamic_cast<const Magick::Warning*>(&error) == nullptr || !image.isValid())
      throw CodecError(error.what());
  }
  return image;
}

MagickSource from_bytes(const fs::path& name, const std::string& bytes, bool keep_file) {
  const Magick::Blob file(bytes.data(), bytes.size());
  return {name.filename(), decode(file), keep_file ? std::optional(file) : std::nullopt};
}

MagickSource generate(ImageSize size, bool encoded) try {
  const auto pixels = generate_picture(size);
  if (encoded) return from_bytes(generated_name, encode_jpeg(size, pixels), true);
  return {generated_name, {size.width, size.height, "RGB", MagickCore::CharPixel, pixels.data()}};
} catch (const CodecError& error) {
  refuse_picture(generated_name, error.what());
}

void encode_again(MagickSource& source) {
  source.image.write(&source.file.emplace());
  source.image = source.fresh();
}

MagickSource mirrored(MagickSource source, void (Magick::Image::*mirror)()) {
  (source.image.*mirror)();
  source.name += ", mirrored";
  if (!source.file) return source;
  // In the original's format and quality, so that a step has only to decode.
  source.image.quiet(true);
  const Magick::Image drawn = source.image;
  encode_again(source);
  if (source.image.classType() == drawn.classType() || drawn.classType() == MagickCore::PseudoClass)
    return source;
  // Having few colours, it was written with a palette, which unlike the original would be resized on the CPU.
  source.image = drawn;
  if (drawn.magick() == "JPEG") {
    source.image.type(MagickCore::TrueColorType);
  } else {
    source.image.magick(source.has_alpha ? "PNG32" : "PNG24");
  }
  encode_again(source);
  return source;
}

}  // namespace

Magick::Image MagickSource::fresh() const try {
  if (file) return decode(*file);
  Magick::Image copy = image;
  // Asking for pixels to change is what makes the copy.
  copy.modifyImage();
  copy.getPixels(0, 0, 1, 1);
  return copy;
} catch (const CodecError& error) {
  refuse_picture(name, error.what());
}

MagickSources load_sources(const Axes& axes, bool accelerated) {
  MagickSources sources;
  auto& ring = sources.ring;
  const bool in_step = flag_at(axes, "decode");
  if (const auto size = parse_image_size(text_at(axes, "images"))) {
    ring.push_back(generate(*size, in_step));
  } else {
    const auto take = [&](const fs::path& file, const std::string& bytes, const ImageHeader& header) {
      ring.push_back(from_bytes(file, bytes, in_step));
      ring.back().has_alpha = header.shape.has_alpha();
    };
    sources.warnings =
        take_pictures(axes, accelerated ? ImageUser::magick_on_device : ImageUser::magick_on_cpu, take);
  }
  if (ring.size() == 1) ring.push_back(mirrored(ring[0], &Magick::Image::flip));
  if (ring.size() == 2) ring.push_back(mirrored(ring[0], &Magick::Image::flop));
  return sources;
}

}  // namespace clrig::magick
