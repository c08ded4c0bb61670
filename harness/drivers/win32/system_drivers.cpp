#include "harness/drivers/system_drivers.hpp"

#include "harness/drivers/libraries.hpp"
#include "harness/os/registered_drivers.hpp"
#include "harness/util/text.hpp"

namespace clrig {

std::vector<fs::path> system_driver_paths() {
  std::vector<fs::path> paths;
  for (const os::RegisteredDriver& driver : os::registered_drivers()) {
    if (!driver.disabled && !driver.is_for_32_bit) paths.push_back(located(driver.library));
  }
  for (const auto& name : split(environment_variable("OCL_ICD_FILENAMES").value_or(""), list_separator)) {
    if (!name.empty()) paths.push_back(located(name));
  }
  return paths;
}

std::string system_driver_name(const fs::path& path) {
  const std::string name = folded(path.stem().string());
  return name.starts_with("nvopencl") ? "nvidia" : name;
}

}  // namespace clrig
