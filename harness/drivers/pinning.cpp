#include "harness/drivers/pinning.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "harness/drivers/host.hpp"
#include "harness/drivers/job_context.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/protocol/fault.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// The kernel cache variables of pocl, NVIDIA, Mesa, Intel (new and old), AMD, ImageMagick and XDG.
constexpr std::array cache_variables{"POCL_CACHE_DIR",          "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR",
                                     "NEO_CACHE_DIR",           "cl_cache_dir",    "AMD_COMGR_CACHE_DIR",
                                     "MAGICK_OPENCL_CACHE_DIR", "XDG_CACHE_HOME"};

std::vector<std::string> faults_here(std::vector<std::string> faults) {
  std::erase_if(faults, [](const std::string& text) {
    return parse_fault(text).node.value_or(this_host().name) != this_host().name;
  });
  return faults;
}

}  // namespace

void use_caches_in(const fs::path& folder, Environment& environment) {
  for (const char* variable : cache_variables) {
    environment[variable] = (folder / variable).string();
    fs::create_directories(folder / variable);
  }
}

PinnedDriver PinnedDriver::without_faults() const {
  PinnedDriver plain = *this;
  plain.environment.erase(faults_variable);
  return plain;
}

PinnedDriver PinnedDriver::with_layer() const {
  if (pin.layered) return *this;
  PinnedDriver layered = *this;
  layered.pin.layered = true;
  layered.environment[layers_variable] = std::exchange(layered.environment["OPENCL_LAYERS"],
                                                       (own_file("libexec/clrig") / layer_library).string());
  // Not every loader supports layers.
  use_own_loader(layered.environment);
  return layered;
}

void PinnedDriver::offer_too(const PinnedDriver& other, const fs::path& folder) {
  for (const auto& [name, value] : other.driver.env) {
    const auto [own, is_new] = environment.emplace(name, value);
    if (!is_new && (name == "LD_LIBRARY_PATH" || name == "LD_PRELOAD")) own->second += ':' + value;
  }
  offer_only({pin.library, other.pin.library}, folder, environment);
}

void PinnedDriver::limit_writes(const fs::path& also) {
  Words folders =
      map_to_vector(cache_variables, [&](const char* name) { return lookup_or(environment, name); });
  std::error_code ignored;
  for (const std::string& folder : folders) fs::create_directories(folder, ignored);
  folders.push_back(also.string());
  environment[writable_variable] = join(folders, "\n");
}

bool PinnedDriver::is_in_cache(const fs::path& file) const {
  return std::ranges::any_of(cache_variables, [&](const char* variable) {
    const std::string folder = lookup_or(environment, variable);
    return !folder.empty() && file.string().starts_with(folder);
  });
}

PinnedDriver PinnedDriver::with_environment(Environment variables, const fs::path& folder) const {
  for (const char* variable : {faults_variable, layers_variable, sharing_variable}) variables.erase(variable);
  for (const auto& [name, value] : driver.env) variables[name] = value;
  offer_only({pin.library}, folder / "vendors", variables);
  provide_loader(variables);
  if (const auto faults = faults_here(driver.inject); !faults.empty())
    variables[faults_variable] = join(faults, " ");

  const PinnedDriver moved{{pin.library, pin.build_id}, std::move(variables), driver};
  // A driver's own layers go through clrig's too, since loaders ignore a layer that they cannot load.
  const bool layered = pin.layered || !driver.inject.empty() || driver.env.contains("OPENCL_LAYERS");
  return layered ? moved.with_layer() : moved;
}

PinnedDriver pin_driver(const Driver& driver, const fs::path& folder) {
  const Driver whole = masking::with_secrets(driver);
  Environment variables = own_environment();
  use_caches_in(folder, variables);
  PinnedDriver pinned = PinnedDriver{.pin = {library_of(driver).string()}, .driver = whole}.with_environment(
      std::move(variables), folder);
  pinned.service = logon_of_adopted_login();
  return pinned;
}

Environment unpinned_environment() {
  Environment environment = own_environment();
  provide_loader(environment);
  return environment;
}

Environment driverless_environment(const fs::path& folder) {
  Environment environment = unpinned_environment();
  use_caches_in(folder, environment);
  offer_only({}, folder / "vendors", environment);
  environment.erase("OCL_ICD_FILENAMES");
  return environment;
}

void forget_caches(Environment& environment) {
  for (const char* variable : cache_variables) environment.erase(variable);
}

}  // namespace clrig
