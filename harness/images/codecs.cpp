// libjpeg and libpng need error handlers that do not return. These throw, which unwinds through their C
// frames.
#include "harness/images/codecs.hpp"

// Ahead of jpeglib.h, which needs it.
//
#include <jpeglib.h>
//
#include <jerror.h>
#include <png.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

namespace clrig {
namespace {

[[noreturn]] void throw_jpeg_error(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  throw CodecError(message.data());
}

// Cameras and editors write files that cause these warnings, and every pixel is there.
bool is_harmless_warning(int code) {
  return code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
         code == JWRN_ADOBE_XFORM;
}

// A jpeg_compress_struct or jpeg_decompress_struct, yet to be created.
template <class State>
struct Jpeg {
  Jpeg() {
    state.err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    // Damage is only a warning to libjpeg, which then makes up the rest of the picture.
    errors.emit_message = [](j_common_ptr common, int level) {
      if (level < 0 && !is_harmless_warning(common->err->msg_code)) throw_jpeg_error(common);
    };
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }

  jpeg_error_mgr errors{};
  State state{};
};

class JpegReader {
 public:
  explicit JpegReader(std::string_view file) {
    auto& state = jpeg_.state;
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&state, TRUE);
  }

  [[nodiscard]] ImageHeader header() const {
    const auto& state = jpeg_.state;
    const bool grey = state.out_color_space == JCS_GRAYSCALE;
    return {{state.image_width, state.image_height, static_cast<std::size_t>(state.num_components)},
            !grey && state.out_color_space != JCS_RGB,
            grey};
  }

  void scan() {
    auto& state = jpeg_.state;
    // All the data is still read, but little is computed from it.
    state.scale_denom = 8 * state.scale_num;
    jpeg_start_decompress(&state);
    std::vector<std::uint8_t> row(std::size_t{state.output_width} * header().shape.channels);
    while (state.output_scanline < state.output_height) {
      std::uint8_t* start = row.data();
      jpeg_read_scanlines(&state, &start, 1);
    }
    jpeg_finish_decompress(&state);
  }

  void read(std::span<std::uint8_t*> rows) {
    auto& state = jpeg_.state;
    jpeg_start_decompress(&state);
    while (state.output_scanline < state.output_height)
      jpeg_read_scanlines(&state, &rows[state.output_scanline], state.output_height - state.output_scanline);
    jpeg_finish_decompress(&state);
  }

 private:
  Jpeg<jpeg_decompress_struct> jpeg_;
};

struct Png {
  Png() = default;
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { png_destroy_read_struct(&state, &info, nullptr); }

  // libpng's warnings are ignored: they concern chunks that do not affect the pixels.
  png_structp state = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* message) { throw CodecError(message); },
      [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(state);
};

class PngReader {
 public:
  explicit PngReader(std::string_view file) : unread_(file) {
    if (png_.info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_.state, &unread_, take);
    png_read_info(png_.state, png_.info);
    indexed_ = png_get_channels(png_.state, png_.info) == 1 &&
               png_get_bit_depth(png_.state, png_.info) <= 8 &&
               png_get_valid(png_.state, png_.info, PNG_INFO_tRNS) == 0;
    png_set_expand(png_.state);
    png_set_scale_16(png_.state);
    png_set_interlace_handling(png_.state);
    png_read_update_info(png_.state, png_.info);
  }

  [[nodiscard]] ImageHeader header() const {
    return {.shape = {png_get_image_width(png_.state, png_.info), png_get_image_height(png_.state, png_.info),
                      png_get_channels(png_.state, png_.info)},
            .indexed = indexed_};
  }

  void scan() const {
    std::vector<std::uint8_t> row(png_get_rowbytes(png_.state, png_.info));
    std::vector rows(header().shape.height, row.data());
    read(rows);
  }

  void read(std::span<std::uint8_t*> rows) const {
    png_read_image(png_.state, rows.data());
    png_read_end(png_.state, nullptr);
  }

 private:
  static void take(png_structp state, png_bytep into, std::size_t size) {
    auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(state));
    if (unread.size() < size) throw CodecError("the file ends too soon");
    std::memcpy(into, unread.data(), size);
    unread.remove_prefix(size);
  }

  std::string_view unread_;
  Png png_;
  bool indexed_ = false;
};

bool is_png(std::string_view file) {
  return file.starts_with("\x89PNG");
}

}  // namespace

ImageHeader header_of(std::string_view file) {
  return is_png(file) ? PngReader(file).header() : JpegReader(file).header();
}

void check_whole(std::string_view file) {
  is_png(file) ? PngReader(file).scan() : JpegReader(file).scan();
}

void decode_rows(std::string_view file, std::span<std::uint8_t*> rows) {
  is_png(file) ? PngReader(file).read(rows) : JpegReader(file).read(rows);
}

std::string encode_jpeg(ImageSize size, std::span<const std::uint8_t> rgb) {
  Jpeg<jpeg_compress_struct> jpeg;
  auto& state = jpeg.state;
  jpeg_create_compress(&state);
  unsigned char* bytes = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&state, &bytes, &length);
  state.image_width = static_cast<JDIMENSION>(size.width);
  state.image_height = static_cast<JDIMENSION>(size.height);
  state.input_components = 3;
  state.in_color_space = JCS_RGB;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, 90, TRUE);
  jpeg_start_compress(&state, TRUE);
  for (std::size_t y = 0; y < size.height; ++y) {
    // libjpeg only reads the row.
    auto* row = const_cast<std::uint8_t*>(&rgb[3 * size.width * y]);
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  const std::unique_ptr<unsigned char, void (*)(void*)> owned(bytes, std::free);
  return {bytes, bytes + length};
}

}  // namespace clrig
