#include "harness/doctor/collect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/drivers/device_lock.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/os/disk_space.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/users.hpp"

namespace clrig::doctor {
namespace {

// Discovery makes a driver of any path in a variable. If nothing is there, the variable is at fault.
bool is_dangling(const Driver& driver) {
  std::error_code ignored;
  const auto status = driver.path.ends_with(".icd") ? fs::symlink_status(driver.path, ignored)
                                                    : fs::status(driver.path, ignored);
  return driver.origin == Origin::system && !fs::exists(status);
}

void collect_known(CheckRunner& runner, const Lines& named, HostFacts& facts) {
  const auto known = known_drivers();
  for (const auto& name : named) driver_named(known, name, "--driver");
  for (const auto& driver : known) {
    if (named.empty() ? is_dangling(driver) : !contains(named, driver.name)) continue;
    if (named.empty() && !driver.inject.empty()) {
      facts.skipped_drivers.push_back(driver.name);
    } else {
      facts.drivers.push_back(collect_driver(runner, driver));
    }
  }
}

// Returns why no kernel could be tried, if so.
std::optional<std::string> try_kernels_if_free(CheckRunner& runner, const LoaderFacts& loader,
                                               DriverFacts& driver) {
  if (driver.family() == Family::pocl && forbids_execution(runner.new_folder()))
    return "the temporary folder is mounted noexec; set TMPDIR to one that is not";
  const auto device_lock = visit_devices(driver.listing.devices);
  if (!device_lock) return "another clrig is measuring one of this driver's devices";
  try_kernels(runner, loader, driver);
  return std::nullopt;
}

void collect_gpus(CheckRunner& runner, HostFacts& facts) {
  std::set<std::string> ids;
  for (const auto& driver : facts.drivers) {
    for (const auto& device : driver.listing.devices) ids.insert(device.id);
    const bool loads = driver.opened.value_or(Library{}).is_driver || !driver.listing.platform.empty();
    if (driver.family() != Family::nvidia || !loads || driver.has_devices() || facts.gpu_list) continue;
    const auto [gpu_list, failed] = runner.count_gpus();
    const GpuList& found =
        facts.gpu_list.emplace(gpu_list.value_or(GpuList{headline(failed.value_or(Failed{}))}));
    ids.insert(found.ids.begin(), found.ids.end());
  }

  const auto [samples, failed] = runner.sample_gpus({ids.begin(), ids.end()});
  if (failed) facts.gaps.push_back("compute modes are unknown, since NVML failed: " + headline(*failed));
  for (const auto& sample : samples.value_or(std::vector<GpuSample>{})) {
    Gpu& gpu = facts.gpus.emplace_back(Gpu{sample});
    for (const auto& user : sample.users.value_or(std::vector<GpuUser>{})) {
      if (const auto name = process_name(user.pid)) gpu.process_names[user.pid] = *name;
    }
  }
}

}  // namespace

std::optional<std::string> library_behind(const std::string& path) try {
  const auto found = fs::path(path).is_absolute() ? std::nullopt : find_library(path, own_environment());
  return library_of({.path = found.value_or(path).string()}).string();
} catch (const std::runtime_error&) {
  return std::nullopt;
}

HostFacts collect(const Lines& named, Seconds hang_after) {
  CheckRunner runner(hang_after);
  HostFacts facts{.user = own_user_name(), .environment = own_environment(), .about_all = named.empty()};
  collect_known(runner, named, facts);
  facts.about_programs = facts.about_all || std::ranges::any_of(facts.drivers, &DriverFacts::is_system);
  collect_host_drivers(runner, facts);
  // This comes before any context is made, so that no process of clrig's is taken for a user of the GPU.
  collect_gpus(runner, facts);
  for (auto& driver : facts.drivers) {
    if (const auto obstacle = try_kernels_if_free(runner, facts.loader, driver))
      facts.gaps.push_back(fmt::format("no kernel was run on {}: {}", driver.driver.name, *obstacle));
  }
  collect_host(runner, facts);
  // Free space is checked now, when the temporary folder is at its fullest.
  if (const auto lack = lack_of_disk_space(temporary_folder()))
    facts.scratch_problem = fmt::format("the temporary folder {} {}", temporary_folder().string(), *lack);
  runner.close();
  return facts;
}

}  // namespace clrig::doctor
