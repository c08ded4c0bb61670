#include "harness/drivers/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr const char* default_vendors = "/etc/OpenCL/vendors";
constexpr const char* nvidia_library = "libnvidia-opencl.so.1";

std::string located(const std::string& name) {
  if (contains(name, '/')) return fs::absolute(name);
  return find_library(name, own_environment()).value_or(name);
}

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

std::vector<fs::path> system_paths() {
  auto paths = offered_paths();
  // Container runtimes mount NVIDIA's libraries, but not its .icd file.
  Environment search = own_environment();
  search["LD_LIBRARY_PATH"] += ":/usr/local/nvidia/lib64";
  if (const auto nvidia = find_library(nvidia_library, search)) paths.push_back(*nvidia);
  return paths;
}

std::string name_for(const fs::path& path) {
  std::string name = path.filename();
  if (name.starts_with("libnvidia-opencl")) return "nvidia";
  if (name.starts_with("lib") && path.extension() != ".icd") name.erase(0, 3);
  return name.substr(0, name.find(path.extension() == ".icd" ? ".icd" : ".so"));
}

// A driver whose library is missing is kept, so that listing it says what is wrong.
fs::path identity_of(const Driver& driver) try { return library_of(driver); } catch (const UsageError&) {
  return driver.path;
}

std::vector<Driver> system_drivers() {
  std::vector<Driver> drivers;
  std::set<fs::path> libraries;
  for (const auto& path : system_paths()) {
    Driver driver{.name = name_for(path), .origin = Origin::system, .path = path};
    if (!libraries.insert(identity_of(driver)).second) continue;
    for (int copy = 2; contains(drivers, driver.name, &Driver::name); ++copy)
      driver.name = fmt::format("{}-{}", name_for(path), copy);
    drivers.push_back(std::move(driver));
  }
  return drivers;
}

}  // namespace

std::vector<Driver> known_drivers() {
  std::vector<Driver> drivers = read_registry();
  for (auto& driver : system_drivers()) {
    if (!contains(drivers, driver.name, &Driver::name)) drivers.push_back(std::move(driver));
  }
  return drivers;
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

Driver driver_named(const std::vector<Driver>& known, const std::string& name, const std::string& place) {
  if (const Driver* found = find_by(known, name, &Driver::name)) return *found;
  const auto equals = name.rfind('=');
  const auto plus = name.rfind('+', equals);
  if (equals == std::string::npos || plus == std::string::npos)
    throw UsageError(R"({}: no driver "{}"; {})", place, name, suggestion(name, names_in(known)));
  Driver driver = driver_named(known, name.substr(0, plus), place);
  const auto value_start = name.find('=', plus) + 1;
  const Environment added{{name.substr(plus + 1, value_start - plus - 2), name.substr(value_start)}};
  check_driver({.name = "driver", .env = added}, place);
  if (masking::masked_variables(added) != added) {
    throw UsageError(
        R"({}: {} holds a secret, which must not be part of a driver's name; use "clrig drivers add --env")",
        place, added.begin()->first);
  }
  driver.name = name;
  driver.env.insert_or_assign(added.begin()->first, added.begin()->second);
  return driver;
}

std::vector<std::string> with_variables(const std::string& driver, const std::vector<std::string>& sweeps) {
  std::vector<std::string> names{driver};
  for (const std::string& sweep : sweeps) {
    const auto equals = sweep.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("--env {}: expected NAME=VALUE, or NAME=V1,V2 to try several values",
                       masking::masked(sweep));
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (const auto& value : split(sweep.substr(equals + 1), ','))
        add_once(longer, fmt::format("{}+{}={}", name, sweep.substr(0, equals), value));
    }
    names = std::move(longer);
  }
  return names;
}

}  // namespace clrig
