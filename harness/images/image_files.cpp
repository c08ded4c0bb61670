#include "harness/images/image_files.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <system_error>

#include "harness/os/host_capacity.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// ImageMagick needs 8 GB or more for an image of this size. `resize` is limited by `longest_side`.
constexpr std::size_t most_pixels = 1'000'000'000;
constexpr std::size_t most_file_gib = 2;
// Nearly always enough for the header, with a camera's preview and profile ahead of it.
constexpr std::size_t head_bytes = std::size_t{256} << 10U;

class OverLimit : public CodecError {
 public:
  using CodecError::CodecError;
};

// The files that were left out, by reason. Every trial stores the list, so it is kept short.
class LeftOut {
 public:
  void add(std::string name, const std::string& reason) {
    if (!groups_.contains(reason) && groups_.size() == most_reasons) {
      ++others_;
      return;
    }
    auto& [count, names] = groups_[reason];
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
    if (++count <= most_names) names.push_back('"' + name + '"');
  }

  [[nodiscard]] std::vector<std::string> lines(const std::string& lead) const {
    std::vector<std::string> lines;
    for (const auto& [reason, group] : groups_) {
      std::string& line = lines.emplace_back(lead + join(group.names));
      if (group.count > most_names) line += " and " + std::to_string(group.count - most_names) + " more";
      line += ": " + reason;
    }
    if (others_ > 0) lines.push_back(lead + std::to_string(others_) + " more, for other reasons");
    return lines;
  }

 private:
  static constexpr std::size_t most_reasons = 20;
  static constexpr std::size_t most_names = 10;

  struct Group {
    std::size_t count = 0;
    std::vector<std::string> names;
  };
  std::map<std::string, Group> groups_;
  std::size_t others_ = 0;
};

// Null if the name is that of an image.
const char* reason_to_skip(const std::string& name) {
  // macOS leaves a hidden file beside each picture, with the same extension.
  if (name.starts_with('.')) return "it is hidden";
  const std::string ending = lower_case(fs::path(name).extension().string());
  return ending == ".jpg" || ending == ".jpeg" || ending == ".png" ? nullptr
                                                                   : "it is not named .jpg, .jpeg or .png";
}

// Sorted by bytes, so that no locale changes the order. A folder's name ends in a slash.
std::vector<std::string> entries_of(const ImageRequest& request, const std::function<void()>& beat) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(request.path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (names.size() == request.most_entries) {
      throw ImagesRefused(request.path.string() + " is over the limit of " +
                          std::to_string(request.most_entries) +
                          " entries; link some of them into another folder");
    }
    std::error_code ignored;
    names.push_back(entry->path().filename().string() + (entry->is_directory(ignored) ? "/" : ""));
    beat();
  }
  if (error) throw ImagesRefused("cannot read " + request.path.string() + ": " + errno_text(error.value()));
  std::ranges::sort(names);
  return names;
}

// Its members throw CodecError.
class ImageFile {
 public:
  explicit ImageFile(const fs::path& path) {
    // Checked before opening, which would disturb a pipe or a device.
    std::error_code error;
    const auto status = fs::status(path, error);
    if (std::error_code ignored; error)
      throw CodecError(fs::is_symlink(path, ignored) ? "it is a broken symbolic link"
                                                     : errno_text(error.value()));
    if (!fs::is_regular_file(status)) throw CodecError("it is a pipe, a socket or a device");
    size_ = fs::file_size(path, error);
    if (size_ == 0) throw CodecError("it is empty");
    file_ = open_to_read(path, Blocking::no);
    if (!file_) throw CodecError(errno_text(errno));
    read_to(head_bytes);
    if (!bytes_.starts_with("\xff\xd8\xff") && !bytes_.starts_with("\x89PNG"))
      throw CodecError("it is not a JPEG or PNG file");
  }

  ImageHeader header() {
    if (size_ > most_file_gib << 30U)
      throw OverLimit("the file is over the limit of " + std::to_string(most_file_gib) + " GiB");
    try {
      return header_of(bytes_);
    } catch (const CodecError&) {
      read_to(size_);
      return header_of(bytes_);
    }
  }

  std::string bytes() && {
    read_to(size_);
    return std::move(bytes_);
  }

 private:
  void read_to(std::size_t end) {
    std::size_t have = bytes_.size();
    bytes_.resize(std::min(end, size_));
    while (have < bytes_.size()) {
      const auto count = read_some(file_, std::span(bytes_).subspan(have));
      if (!count) throw CodecError(errno_text(errno));
      if (*count == 0) throw CodecError("the file ends too soon");
      have += *count;
    }
  }

  Descriptor file_;
  std::size_t size_ = 0;
  std::string bytes_;
};

void check_suits(const ImageHeader& header, ImageUser user) {
  const auto [width, height, channels] = header.shape;
  const std::string size = fmt::format("it is {}x{}", width, height);
  if (user == ImageUser::resize && std::max(width, height) > longest_side)
    throw OverLimit(size + ", and no side may be over " + std::to_string(longest_side));
  if (width * height > most_pixels)
    throw OverLimit(size + ", and over the limit of " + std::to_string(most_pixels) + " pixels");
  if (header.cmyk && user != ImageUser::magick_on_cpu)
    throw CodecError("its colours are CMYK, or otherwise neither grey nor RGB; convert it to RGB");
  if (header.indexed && user == ImageUser::magick_on_device)
    throw CodecError(
        "ImageMagick does not use OpenCL for palette and greyscale images; convert this image to true "
        "colour");
}

// Calls `visit` with each file whose header suits, until enough of those calls have returned.
class ImageWalk {
 public:
  using Visit = std::function<void(const fs::path&, ImageFile&, const ImageHeader&)>;

  ImageWalk(ImageRequest request, Visit visit) : request_(std::move(request)), visit_(std::move(visit)) {}

  std::vector<std::string> run(const std::function<void()>& beat) {
    if (std::error_code ignored; fs::is_directory(request_.path, ignored)) return run_in_folder(beat);
    // A single named file is accepted even if ImageMagick will resize it on the CPU, so that the trial
    // reports that fallback.
    if (request_.user == ImageUser::magick_on_device) request_.user = ImageUser::magick_on_cpu;
    try {
      try_file(request_.path);
    } catch (const OverLimit& error) {
      throw ImagesRefused("cannot use " + request_.path.string() + ": " + error.what());
    }
    return {};
  }

 private:
  std::vector<std::string> run_in_folder(const std::function<void()>& beat) {
    LeftOut left_out;
    std::size_t spare = 0;
    for (const std::string& name : entries_of(request_, beat)) {
      if (const char* reason = name.ends_with('/') ? "it is a folder" : reason_to_skip(name)) {
        left_out.add(name, reason);
      } else if (taken_ == request_.most_images) {
        ++spare;
      } else {
        try {
          try_file(request_.path / name);
        } catch (const CodecError& error) {
          left_out.add(name, error.what());
        }
        beat();
      }
    }
    if (taken_ == 0) {
      throw ImagesRefused(request_.path.string() + " holds no .jpg, .jpeg or .png file that can be used" +
                          join(left_out.lines("\n  "), ""));
    }
    auto lines = left_out.lines("left out ");
    if (spare > 0) {
      lines.insert(lines.begin(),
                   std::to_string(spare) + R"( of the folder's images were left out; raise "max_images")");
    }
    return lines;
  }

  void try_file(const fs::path& path) {
    ImageFile file(path);
    const ImageHeader header = file.header();
    check_suits(header, request_.user);
    const auto [width, height, channels] = header.shape;
    // ImageMagick's usual builds take at least 8 bytes a pixel.
    const std::size_t bytes = bytes_ + (width * height * (request_.user == ImageUser::resize ? channels : 8));
    if (bytes > request_.most_bytes) {
      throw ImagesRefused("the images of " + request_.path.string() + " need more than the host's " +
                          std::to_string(request_.most_bytes >> 20U) +
                          R"( MiB of memory; lower "max_images" to )" + std::to_string(taken_) +
                          " at most, or use smaller ones");
    }
    visit_(path, file, header);
    bytes_ = bytes;
    ++taken_;
  }

  ImageRequest request_;
  Visit visit_;
  std::size_t taken_ = 0;
  std::size_t bytes_ = 0;
};

// CRC-32 and Adler-32, since each worker reads every file as it starts and a cryptographic hash would add to
// `startup_s`.
std::uint64_t checksum_of(const std::string& bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return (std::uint64_t{::crc32_z(0, data, bytes.size())} << 32U) | ::adler32_z(1, data, bytes.size());
}

}  // namespace

ImageUser image_user_of(const Axes& axes) {
  if (work_in(axes) == "resize") return ImageUser::resize;
  return flag_at(axes, "accelerate") ? ImageUser::magick_on_device : ImageUser::magick_on_cpu;
}

ImageRequest image_request(const Axes& axes, ImageUser user) {
  ImageRequest request{text_at(axes, "images"), user,
                       static_cast<std::size_t>(integer_at(axes, "max_images"))};
  // With `decode`, resize keeps the files, and the pixels only of those in flight.
  if (user != ImageUser::resize || !flag_at(axes, "decode")) request.most_bytes = physical_memory_bytes();
  return request;
}

void check_image_path(const fs::path& path) try {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    const ImageFile opened(path);
  } else if (!can_access(path, Access::read) || !can_access(path, Access::execute)) {
    throw CodecError(errno_text(errno));
  }
} catch (const CodecError& error) {
  throw ImagesRefused("cannot use " + path.string() + ": " + error.what());
}

void check_image_limits(const ImageRequest& request) {
  ImageWalk(request, [](const fs::path&, ImageFile&, const ImageHeader&) {}).run([] {});
}

TakenImages take_images(const ImageRequest& request, const TakeImage& take,
                        const std::function<void()>& beat) {
  std::uint64_t sum = 0;
  const auto visit = [&](const fs::path& path, ImageFile& file, const ImageHeader& header) {
    std::string bytes = std::move(file).bytes();
    check_whole(bytes);
    const std::uint64_t checksum = checksum_of(bytes);
    take(path, std::move(bytes), header);
    sum += checksum;
  };
  auto warnings = ImageWalk(request, visit).run(beat);
  return {std::max<std::uint64_t>(sum, 1), std::move(warnings)};
}

std::string images_digest_text(std::uint64_t digest) {
  return fmt::format("{:016x}", digest);
}

}  // namespace clrig
