#include "harness/doctor/collect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/device_lock.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/os/disk_space.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/users.hpp"

namespace clrig::doctor {
namespace {

// Containers are often given these libraries without their .icd files.
constexpr std::array gpu_libraries{"libnvidia-opencl.so.1", "libamdocl64.so", "intel-opencl/libigdrcl.so"};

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

// An added driver hides a system driver of the same name from clrig, but not from other programs.
void collect_shadowed(CheckRunner& runner, HostFacts& facts) {
  const fs::path vendors =
      environment_variable("OCL_ICD_VENDORS")
          .value_or(environment_variable("OPENCL_VENDOR_PATH").value_or(default_vendors));
  for (const auto& added : read_registry()) {
    const Driver system{added.name + ".icd", Origin::system, vendors / (added.name + ".icd")};
    if (std::error_code ignored; !fs::exists(fs::symlink_status(system.path, ignored))) continue;
    facts.drivers.emplace_back(collect_driver(runner, system)).is_known = false;
  }
}

// A library that discovery does not know counts only if it has devices.
void collect_unregistered(CheckRunner& runner, const std::string& name, HostFacts& facts) {
  const auto library = library_behind(name);
  const auto is_it = [&](const DriverFacts& one) { return one.is_system() && one.library == library; };
  if (!library || std::ranges::any_of(facts.drivers, is_it)) return;
  // The path is the link's rather than its target's, so that it survives an upgrade.
  const fs::path path = find_library(name, facts.environment).value_or(*library);
  auto found = collect_driver(runner, {path.filename(), Origin::system, path});
  found.is_known = false;
  if (found.has_devices()) facts.drivers.push_back(std::move(found));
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

}  // namespace

std::optional<std::string> library_behind(const std::string& path) try {
  const auto found = path.starts_with('/') ? std::nullopt : find_library(path, own_environment());
  return library_of({.path = found.value_or(path)});
} catch (const std::runtime_error&) {
  return std::nullopt;
}

HostFacts collect(const Lines& named, Seconds hang_after) {
  CheckRunner runner(hang_after);
  HostFacts facts{
      .user = user_name(effective_user_id()), .environment = own_environment(), .about_all = named.empty()};
  collect_known(runner, named, facts);
  facts.about_programs = facts.about_all || std::ranges::any_of(facts.drivers, &DriverFacts::is_system);
  if (facts.about_all) {
    collect_shadowed(runner, facts);
    for (const char* name : gpu_libraries) collect_unregistered(runner, name, facts);
  }
  facts.loader = collect_loader(runner, facts.drivers);
  // A loader may have a vendors folder of its own, as conda's has.
  for (const auto& name : facts.loader.requests.libraries) {
    if (facts.about_all && !facts.loader.platforms_of(name).empty())
      collect_unregistered(runner, name, facts);
  }

  // This comes before any context is made, so that no process of clrig's is taken for a user of the GPU.
  collect_gpus(runner, facts);
  for (auto& driver : facts.drivers) {
    if (const auto obstacle = try_kernels_if_free(runner, facts.loader, driver))
      facts.gaps.push_back(fmt::format("no kernel was run on {}: {}", driver.driver.name, *obstacle));
  }
  collect_nodes(facts);
  collect_limits(facts);
  collect_magick(runner, facts);
  // Free space is checked now, when the temporary folder is at its fullest.
  if (const auto lack = lack_of_disk_space(temporary_folder()))
    facts.scratch_problem = fmt::format("the temporary folder {} {}", temporary_folder().string(), *lack);
  runner.close();
  return facts;
}

}  // namespace clrig::doctor
