#include "harness/plan/image_check.hpp"

#include <map>
#include <tuple>

#include "harness/images/image_files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

void check_request(ImageRequest request) {
  check_image_limits(request);
  // One whole image is enough. The trials list the rest.
  request.most_images = 1;
  take_images(request, [](const fs::path&, const std::string&, const ImageHeader&) {}, throw_if_interrupted);
}

}  // namespace

void check_images(const Plan& plan, bool runs_here) {
  // For each folder and workload, only the request for the most images is checked.
  std::map<std::tuple<fs::path, ImageUser, std::size_t>, ImageRequest> requests;
  for (const Case& what : plan.cases) {
    if (!what.axes.contains("images") || parse_image_size(text_at(what.axes, "images"))) continue;
    ImageRequest request = image_request(what.axes, image_user_of(what.axes));
    if (!runs_here) request.most_bytes = SIZE_MAX;
    auto& kept =
        requests.try_emplace({request.path, request.user, request.most_bytes}, request).first->second;
    kept.most_images = std::max(kept.most_images, request.most_images);
  }
  for (const auto& [kind, request] : requests) {
    try {
      check_request(request);
    } catch (const ImagesRefused& error) {
      throw UsageError("images for {}: {}", request.user == ImageUser::resize ? "resize" : "magick-resize",
                       error.what());
    } catch (const CodecError&) {
      // A single named file cannot be decoded. Its trials will be unsupported and say why, and the others can
      // run.
      continue;
    }
  }
}

}  // namespace clrig
