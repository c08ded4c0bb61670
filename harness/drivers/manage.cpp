#include "harness/drivers/manage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/discovery.hpp"
#include "harness/drivers/install.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// Throws if a different driver has its name.
bool is_registered(const std::vector<Driver>& drivers, const Driver& driver) {
  const auto other = std::ranges::find(drivers, driver.name, &Driver::name);
  if (other == drivers.end()) return false;
  if (other->path == driver.path && other->env == driver.env && other->inject == driver.inject) return true;
  throw UsageError(R"(there is a different driver "{0}" already; "clrig drivers remove {0}" frees the name)",
                   driver.name);
}

void register_driver(const Driver& driver) {
  change_registry([&](std::vector<Driver>& drivers) {
    if (!is_registered(drivers, driver)) drivers.push_back(driver);
  });
}

}  // namespace

void add_driver(const Driver& driver) {
  check_driver(driver, "drivers add");
  library_of(driver);
  register_driver(driver);
}

Driver install_driver(const std::string& spec, const std::function<void(const std::string&)>& on_install) {
  if (this_system == System::windows)
    throw std::runtime_error(
        R"(drivers install is unsupported on Windows; install the vendor's driver, or use "clrig drivers add")");
  Driver driver = driver_for_spec(spec);
  const Descriptor lock = lock_prefixes();
  if (!is_registered(read_registry(), driver) || !fs::exists(driver.path)) {
    on_install(fmt::format("Installing {} from conda-forge into {}", spec, driver.path));
    install_prefix(spec, driver);
  }
  register_driver(driver);
  return driver;
}

Driver remove_driver(const std::string& name) {
  if (contains(name, "="))
    throw UsageError("drivers remove: {} is not stored, so there is nothing to remove", name);
  Driver driver = driver_named(known_drivers(), name, "drivers remove");
  if (driver.origin == Origin::system) {
    throw UsageError(R"("{}" is the system's driver, from {}; only added drivers can be removed)",
                     driver.name, driver.path);
  }
  require_unused_prefix(driver);
  change_registry([&](std::vector<Driver>& drivers) {
    std::erase_if(drivers, [&](const Driver& one) { return one.name == driver.name; });
  });
  remove_prefix(driver);
  return driver;
}

}  // namespace clrig
