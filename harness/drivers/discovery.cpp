#include "harness/drivers/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/drivers/system_drivers.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::vector<Driver> system_drivers() {
  std::vector<Driver> drivers;
  std::set<fs::path> libraries;
  for (const auto& path : system_driver_paths()) {
    Driver driver{.name = system_driver_name(path), .origin = Origin::system, .path = path.string()};
    if (!libraries.insert(identity_of(driver)).second) continue;
    for (int copy = 2; contains(drivers, driver.name, &Driver::name); ++copy)
      driver.name = fmt::format("{}-{}", system_driver_name(path), copy);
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
