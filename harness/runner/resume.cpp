#include "harness/runner/resume.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "harness/drivers/host.hpp"
#include "harness/drivers/visibility.hpp"
#include "harness/images/image_files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/util/errors.hpp"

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

// The file or folder, if there is one, whose images are no longer those that the run's trials read.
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

// Leaves out variables that choose devices, which may change when a job is requeued. Devices are
// checked by id.
Environment settings_of(const Host& host) {
  Environment settings = host.env;
  std::erase_if(settings, [](const auto& variable) { return chooses_devices(variable.first); });
  return settings;
}

// Describes how a driver has changed between two listings. Empty if it has not.
std::string change_between(const DriverRecord& before, const DriverRecord& now) {
  if (before.inject != now.inject || before.env != now.env) return "its variables or planted faults";
  if (before.devices.empty() || now.devices.empty()) return "";
  if (before.version != now.version) return fmt::format("version {} became {}", before.version, now.version);
  for (const auto& device : before.devices) {
    const auto same = std::ranges::find(now.devices, device.id, &Device::id);
    if (same == now.devices.end() ||
        (same->name == device.name && same->compute_units == device.compute_units))
      continue;
    return fmt::format("{} was {} with {} units", device.id, device.name, device.compute_units);
  }
  return before.build_id != now.build_id ? "its library is another build" : "";
}

}  // namespace

void check_resumable(const Run& run, const DriverSet& driver_set, const Catalogue& catalogue) {
  const auto refuse = [&](const std::string& reason) {
    throw UsageError("cannot resume {}: {}; start a new run with another --out", run.path.string(), reason);
  };
  for (const auto& sitting : run.manifest.sittings) {
    if (sitting.host.name != this_host().name || sitting.host.cpu != this_host().cpu) {
      refuse(fmt::format("it was made on another host, {} ({})", sitting.host.name, sitting.host.cpu));
    }
    if (sitting.host.cores != this_host().cores)
      refuse(fmt::format("it had {} cores, not {}", sitting.host.cores, this_host().cores));
    if (settings_of(sitting.host) != settings_of(this_host()))
      refuse("environment variables that affect drivers have changed");
    for (const auto& before : sitting.drivers) {
      const auto now = std::ranges::find(driver_set.drivers(), before.name, &DriverRecord::name);
      const std::string change = now == driver_set.drivers().end() ? "" : change_between(before, *now);
      if (!change.empty()) refuse(fmt::format(R"(driver "{}" has changed: {})", before.name, change));
    }
  }
  if (const auto images = changed_images(run)) refuse(fmt::format("the images in {} have changed", *images));
  std::map<std::string, std::optional<WorkloadInfo>> workloads;
  for (const Cell& cell : run.manifest.cells) {
    const std::string key = rate_key(cell.what.axes);
    if (!workloads.contains(key)) workloads[key] = catalogue.workload_in(cell.what);
  }
  for (const auto& trial : run.trials) {
    const auto& workload = workloads[rate_key(trial.axes)];
    if (workload &&
        (trial.workload_version != workload->version || trial.workload_library != workload->library)) {
      refuse(fmt::format(R"(workload "{}" has a new version)", workload->name));
    }
  }
}

}  // namespace clrig
