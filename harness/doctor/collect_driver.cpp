#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "harness/doctor/collect.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig::doctor {
namespace {

constexpr std::array hiding_variables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                      "GPU_DEVICE_ORDINAL",   "ZE_AFFINITY_MASK",     "POCL_DEVICES"};

Environment environment_of(const Driver& driver) {
  Environment environment = driver.env;
  environment.merge(own_environment());
  return environment;
}

Environment steering_of(const DriverFacts& facts) {
  const Environment environment = environment_of(facts.driver);
  Environment variables = environment;
  std::erase_if(variables, [&](const auto& variable) {
    return variable.first != "LD_PRELOAD" && !affects_driver(facts.library, variable.first, environment);
  });
  // Leaves out caches, since the checks have their own, and device choices, which may be a scheduler's.
  forget_caches(variables);
  for (const char* name : hiding_variables) variables.erase(name);
  variables.erase("RUSTICL_ENABLE");
  return recorded_settings(variables);
}

// Returns what is wrong with the file.
std::optional<std::string> read_icd(const std::string& path, std::string& line) {
  std::error_code error;
  const auto status = fs::status(path, error);
  if (std::error_code ignored; status.type() == fs::file_type::not_found && fs::is_symlink(path, ignored))
    return fmt::format("{} is a link to {}, which does not exist", path, fs::read_symlink(path).string());
  if (error) return fmt::format("{}: {}", path, error.message());
  if (!fs::is_regular_file(status)) return path + " is not a regular file";
  const auto text = read_file(path);
  if (!text) return fmt::format("{} cannot be read: {}", path, std::strerror(errno));
  line = split(*text, '\n')[0].substr(0, 4096);
  if (trim(*text).empty()) return path + " is empty";
  if (trim(line).empty()) return path + " has no library's name on its first line";
  return std::nullopt;
}

void open_library(CheckRunner& runner, DriverFacts& facts) {
  const auto [library, failed] = runner.open_library(facts.library, environment_of(facts.driver));
  facts.opened = library;
  if (failed) facts.listing_failure = failed;
}

// If clrig's own search fails, the dynamic linker is asked. Returns false if there is no library.
bool find_its_library(CheckRunner& runner, DriverFacts& facts) {
  const std::string& path = facts.driver.path;
  if (path.ends_with(".icd")) facts.file_problem = read_icd(path, facts.icd_line);
  if (facts.file_problem) return false;
  try {
    facts.library = library_of(facts.driver).string();
    return true;
  } catch (const UsageError& error) {
    facts.hidden_character = hidden_character_in(facts.icd_line);
    if (std::error_code ignored; facts.hidden_character || !fs::is_regular_file(path, ignored)) {
      facts.file_problem = error.what();
      return false;
    }
  }
  facts.library = path.ends_with(".icd") ? trim(facts.icd_line) : path;
  open_library(runner, facts);
  if (!facts.opened || facts.opened->error) return false;
  facts.library = facts.opened->path;
  return true;
}

PinnedDriver isolate(CheckRunner& runner, const DriverFacts& facts) {
  Driver driver = facts.driver;
  driver.path = facts.library;
  return runner.isolate(driver);
}

std::vector<Device> devices_without(const CheckRunner& runner, PinnedDriver driver,
                                    const Environment& variables) {
  for (const auto& variable : variables) driver.environment.erase(variable.first);
  return runner.list_devices(driver).answer.value_or(Listing{}).devices;
}

// Hidden devices are only ever listed: they may be another job's.
void find_hidden(const CheckRunner& runner, const PinnedDriver& driver, DriverFacts& facts) {
  const auto& visible = facts.listing.devices;
  Environment suspects;
  for (const char* name : hiding_variables) {
    // A choice among devices that is part of a driver's definition is no surprise.
    const bool chosen = facts.driver.env.contains(name) && !visible.empty();
    if (driver.environment.contains(name) && !chosen) suspects[name] = driver.environment.at(name);
  }
  if (suspects.empty()) return;
  auto all = devices_without(runner, driver, suspects);
  if (all.size() <= visible.size()) return;

  for (const auto& suspect : suspects) {
    Environment others = suspects;
    others.erase(suspect.first);
    if (!others.empty() && devices_without(runner, driver, others).size() < all.size())
      facts.hidden_by.insert(suspect);
  }
  if (facts.hidden_by.empty()) facts.hidden_by = suspects;
  std::erase_if(all, [&](const Device& one) { return contains(visible, one.id, &Device::id); });
  facts.hidden = std::move(all);
}

std::optional<std::string> effect_of(const CheckRunner& runner, PinnedDriver driver, const Cache& cache,
                                     const std::string& device) {
  driver.environment[cache.variable] = cache.path;
  const auto failed = runner.run_kernel(driver, device);
  return failed ? std::optional(headline(*failed)) : std::nullopt;
}

void try_layers(const CheckRunner& runner, PinnedDriver driver, DriverFacts& facts) {
  // Restores what pinning and isolation removed. The last three configure clrig's layer, if the
  // user loads it.
  const Environment users = environment_of(facts.driver);
  for (const char* name :
       {"LD_LIBRARY_PATH", "OPENCL_LAYERS", faults_variable, layers_variable, sharing_variable}) {
    driver.environment.erase(name);
    if (users.contains(name)) driver.environment[name] = users.at(name);
  }
  for (const auto& [device, failed_alone] : facts.kernels) {
    const auto failed = failed_alone ? std::nullopt : runner.run_kernel(driver, device);
    if (!failed) continue;
    driver.environment.erase("OPENCL_LAYERS");
    facts.layered_failure = {device, *failed, !runner.run_kernel(driver, device)};
    return;
  }
}

}  // namespace

DriverFacts collect_driver(CheckRunner& runner, const Driver& driver) {
  DriverFacts facts{.driver = driver};
  if (!find_its_library(runner, facts)) return facts;
  facts.steering = steering_of(facts);
  const PinnedDriver pinned = isolate(runner, facts);
  const auto [listing, failed] = runner.list_devices(pinned);
  facts.listing = listing.value_or(Listing{});
  facts.listing_failure = failed;
  if (facts.died_listing()) return facts;

  if (facts.listing.platform.empty()) open_library(runner, facts);
  if (facts.opened && !facts.opened->is_driver) return facts;
  find_hidden(runner, pinned, facts);
  if (facts.has_devices()) facts.cache = collect_cache(facts.family(), environment_of(driver));
  return facts;
}

void try_kernels(CheckRunner& runner, const LoaderFacts& loader, DriverFacts& facts) {
  if (facts.listing.devices.empty() || facts.listing_failure) return;
  const PinnedDriver pinned = isolate(runner, facts);
  for (const auto& device : facts.listing.devices) {
    const bool first_success = !facts.ran_kernel();
    const auto& failed = facts.kernels[device.id] = runner.run_kernel(pinned, device.id);
    if (!failed && first_success && facts.cache && facts.cache->is_unwritable)
      facts.cache->effect = effect_of(runner, pinned, *facts.cache, device.id);
  }
  if (facts.is_system() && std::ranges::any_of(loader.layers, &Layer::loaded))
    try_layers(runner, pinned, facts);
}

}  // namespace clrig::doctor
