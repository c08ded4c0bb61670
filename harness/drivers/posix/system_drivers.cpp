#include "harness/drivers/system_drivers.hpp"

#include <algorithm>

#include "harness/drivers/discovery.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr const char* default_vendors = "/etc/OpenCL/vendors";
constexpr const char* nvidia_library = "libnvidia-opencl.so.1";

// ocl-icd and the Khronos loader read different variables; this honours both.
std::vector<fs::path> offered_paths() {
  const std::string vendors =
      environment_variable("OCL_ICD_VENDORS")
          .value_or(environment_variable("OPENCL_VENDOR_PATH").value_or(default_vendors));
  std::error_code ignored;
  std::vector<fs::path> paths = icd_files_in(fs::absolute(vendors));
  if (vendors.ends_with(".icd") && !contains(vendors, '/')) {
    paths.push_back(fs::path(default_vendors) / vendors);
  } else if (const auto file = located(vendors); fs::is_regular_file(file, ignored)) {
    paths.emplace_back(file);
  }
  for (const auto& name : split(environment_variable("OCL_ICD_FILENAMES").value_or(""), ':')) {
    if (!name.empty()) paths.emplace_back(located(name));
  }
  return paths;
}

}  // namespace

std::vector<fs::path> system_driver_paths() {
  auto paths = offered_paths();
  // Container runtimes mount NVIDIA's libraries, but not its .icd file.
  Environment search = own_environment();
  search["LD_LIBRARY_PATH"] += ":/usr/local/nvidia/lib64";
  if (const auto nvidia = find_library(nvidia_library, search)) paths.push_back(*nvidia);
  return paths;
}

std::string system_driver_name(const fs::path& path) {
  std::string name = path.filename();
  if (name.starts_with("libnvidia-opencl")) return "nvidia";
  if (name.starts_with("lib") && path.extension() != ".icd") name.erase(0, 3);
  return name.substr(0, name.find(path.extension() == ".icd" ? ".icd" : ".so"));
}

bool is_offered_by_variables(const Driver& driver) {
  const auto leads_to_it = [&](const fs::path& path) {
    return identity_of({.path = path}) == identity_of(driver);
  };
  const auto is_found_without = [&](const fs::path& icd) {
    const std::string name(trim(split(read_file(icd).value_or(""), '\n')[0]));
    return leads_to_it(icd) && (contains(name, '/') || find_library(name, {}));
  };
  return driver.origin == Origin::system && std::ranges::any_of(offered_paths(), leads_to_it) &&
         std::ranges::none_of(icd_files_in(default_vendors), is_found_without);
}

}  // namespace clrig
