// Selects and reads the user's image files that a workload can resize. The harness and the workers both use
// it, so they agree.
#pragma once

#include <functional>
#include <stdexcept>

#include "harness/images/codecs.hpp"

namespace clrig {

// The workload that will use the images. Each accepts different files, and needs different memory.
enum class ImageUser : std::uint8_t { resize, magick_on_cpu, magick_on_device };

struct ImageRequest {
  // A file or a folder.
  fs::path path;
  ImageUser user = ImageUser::resize;
  std::size_t most_images = 1;
  // The limit on the decoded pixels of all the images together.
  std::size_t most_bytes = SIZE_MAX;
  std::size_t most_entries = 1'000'000;
};

ImageUser image_user_of(const Axes& axes);

// The request for a cell whose `images` is a path, limited to this host's memory.
ImageRequest image_request(const Axes& axes, ImageUser user);

// Nothing in the folder can be used, or the request exceeds a limit.
class ImagesRefused : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Throws ImagesRefused unless the path is a folder that can be read, or a file that begins as a JPEG or a
// PNG.
void check_image_path(const fs::path& path);

// Reads only headers, so that a request past a limit is refused at once. Throws as take_images() does.
void check_image_limits(const ImageRequest& request);

// May throw CodecError, which leaves that file out.
using TakeImage = std::function<void(const fs::path& file, std::string bytes, const ImageHeader& header)>;

struct TakenImages {
  // A digest of the files' contents, whatever their names, order and folder. Never zero.
  std::uint64_t digest = 0;
  // Sentences on what was left out of a folder.
  std::vector<std::string> warnings;
};

// Passes each usable image to `take`, in the order of their names, and calls `beat` to show progress. Throws
// ImagesRefused, or CodecError if the request names a single file.
TakenImages take_images(const ImageRequest& request, const TakeImage& take,
                        const std::function<void()>& beat);

// The digest as a trial stores it.
std::string images_digest_text(std::uint64_t digest);

}  // namespace clrig
