#include "harness/drivers/pinning.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "harness/drivers/host.hpp"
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

// ocl-icd reads only OCL_ICD_VENDORS. The Khronos loader, which CUDA ships, adds OCL_ICD_FILENAMES to the
// vendors folder, and takes that folder from OCL_ICD_VENDORS only if it ends in a slash.
void offer_only(const std::vector<std::string>& libraries, const fs::path& vendors,
                Environment& environment) {
  fs::create_directories(vendors);
  for (std::size_t i = 0; i < libraries.size(); ++i) {
    const fs::path icd = vendors / (i == 0 ? "pinned.icd" : "pinned-" + std::to_string(i) + ".icd");
    write_file(icd, libraries[i] + '\n');
  }
  environment["OCL_ICD_VENDORS"] = vendors.string() + '/';
  environment["OCL_ICD_FILENAMES"] = join(libraries, ":");
}

void search_first(const fs::path& folder, Environment& environment) {
  std::string& path = environment["LD_LIBRARY_PATH"];
  path = folder.string() + (path.empty() ? "" : ':' + path);
}

// The host's loader is part of the stack under test, so clrig's own stands in only where the host has none.
void provide_loader(Environment& environment) {
  if (!find_library("libOpenCL.so.1", environment)) use_own_loader(environment);
}

// Compares the names of the real files, such as libstdc++.so.6.0.30.
bool is_newer(const fs::path& library, const fs::path& other) {
  return ::strverscmp(fs::canonical(library).filename().c_str(), fs::canonical(other).filename().c_str()) > 0;
}

std::vector<std::string> faults_here(std::vector<std::string> faults) {
  std::erase_if(faults, [](const std::string& text) {
    return parse_fault(text).node.value_or(this_host().name) != this_host().name;
  });
  return faults;
}

}  // namespace

void use_caches_in(const fs::path& folder, Environment& environment) {
  for (const char* variable : cache_variables) {
    environment[variable] = folder / variable;
    fs::create_directories(folder / variable);
  }
}

void use_own_loader(Environment& environment) {
  search_first(own_file("libexec/clrig/loader"), environment);
}

void PinnedDriver::use_its_cpp_runtime(const fs::path& folder) {
  constexpr const char* runtime = "libstdc++.so.6";
  const auto hosts = find_library(runtime, environment);
  const fs::path beside = fs::path(pin.library).parent_path();
  for (const fs::path& place : {beside, beside.parent_path()}) {
    if (!fs::exists(place / runtime) || (hosts && !is_newer(place / runtime, *hosts))) continue;
    fs::create_directory(folder);
    for (const char* name : {runtime, "libgcc_s.so.1"}) {
      if (fs::exists(place / name)) fs::create_symlink(place / name, folder / name);
    }
    search_first(folder, environment);
    return;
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
  layered.environment[layers_variable] =
      std::exchange(layered.environment["OPENCL_LAYERS"], own_file("libexec/clrig/libclrig-layer.so"));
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
  folders.push_back(also);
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
  return PinnedDriver{.pin = {library_of(driver)}, .driver = whole}.with_environment(std::move(variables),
                                                                                     folder);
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
