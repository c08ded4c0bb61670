#include "harness/runner/changed_images.hpp"

#include <map>
#include <tuple>

#include "harness/images/image_files.hpp"
#include "harness/os/interrupts.hpp"

namespace clrig {
namespace {

// The digest of the images as they are now. Empty if none can be used any more.
std::string digest_now(const ImageRequest& request) try {
  const auto ignore = [](const fs::path&, const std::string&, const ImageHeader&) {};
  return images_digest_text(take_images(request, ignore, throw_if_interrupted).digest);
} catch (const ImagesRefused&) {
  return "";
} catch (const CodecError&) {
  return "";
}

}  // namespace

std::optional<std::string> changed_images(const Run& run) {
  std::map<std::tuple<fs::path, ImageUser, std::size_t>, std::string> digests;
  for (const Trial& trial : run.trials) {
    if (!trial.images_digest) continue;
    const ImageRequest request = image_request(trial.axes, image_user_of(trial.axes));
    const auto [entry, is_new] = digests.try_emplace({request.path, request.user, request.most_images});
    if (is_new) entry->second = digest_now(request);
    if (entry->second != *trial.images_digest) return request.path.string();
  }
  return std::nullopt;
}

}  // namespace clrig
