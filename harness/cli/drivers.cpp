#include <fmt/format.h>

#include <algorithm>

#include "harness/cli/options.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/install.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/listings.hpp"

namespace clrig::drivers_command {
namespace {

struct DriversListCommand {
  bool json = false;
};

struct DriversAddCommand {
  std::string name;
  std::string path;
  Words env;
  Words inject;
};

struct DriversInstallCommand {
  std::string spec;
};

struct DriversRemoveCommand {
  std::string name;
};

bool same_definition(const Driver& one, const Driver& other) {
  return one.path == other.path && one.env == other.env && one.inject == other.inject;
}

// False if the driver is registered already, so that set-up scripts can run twice. Throws if a different
// driver has its name.
bool is_new(const std::vector<Driver>& drivers, const Driver& driver) {
  const auto same_name = std::ranges::find(drivers, driver.name, &Driver::name);
  if (same_name == drivers.end()) return true;
  if (same_definition(*same_name, driver)) return false;
  throw UsageError(
      fmt::format(R"(there is a different driver "{0}" already; "clrig drivers remove {0}" frees the name)",
                  driver.name));
}

void add(const Driver& driver) {
  change_registry([&](std::vector<Driver>& drivers) {
    if (is_new(drivers, driver)) drivers.push_back(driver);
  });
  print_line(fmt::format("Driver {}: {}", driver.name, library_of(driver).string()));
}

Exit execute(const DriversListCommand& command) {
  print_document(driver_listing(known_drivers()), command.json);
  return Exit::ok;
}

Exit execute(const DriversAddCommand& command) {
  if (command.path.empty()) throw UsageError("drivers add: the path is empty");
  Driver driver{.name = command.name, .path = fs::absolute(command.path), .inject = command.inject};
  for (const auto& setting : command.env) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos) throw UsageError("--env " + setting + ": expected NAME=VALUE");
    driver.env[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  check_driver(driver, "drivers add");
  library_of(driver);
  add(driver);
  return Exit::ok;
}

Exit execute(const DriversInstallCommand& command) {
  const Driver driver = driver_for_spec(command.spec);
  const Descriptor lock = lock_prefixes();
  if (is_new(read_registry(), driver) || !fs::exists(driver.path)) {
    note(fmt::format("Installing {} from conda-forge into {}", command.spec, driver.path));
    install_prefix(command.spec, driver);
  }
  add(driver);
  return Exit::ok;
}

Exit execute(const DriversRemoveCommand& command) {
  const auto known = known_drivers();
  const Driver& driver = driver_named(known, command.name, "drivers remove");
  if (driver.origin == Origin::system) {
    throw UsageError(fmt::format(R"("{}" is the system's driver, from {}; only added drivers can be removed)",
                                 driver.name, driver.path));
  }
  require_unused_prefix(driver);
  change_registry([&](std::vector<Driver>& drivers) {
    std::erase_if(drivers, [&](const Driver& one) { return one.name == driver.name; });
  });
  remove_prefix(driver);
  print_line("Removed " + driver.name);
  return Exit::ok;
}

void define(const Parser& app) {
  const Parser drivers = app.subcommand("drivers", "List, add, install and remove drivers");
  Subcommand<DriversListCommand>(drivers, "list", "List the system's drivers and the added ones")
      .flag("--json", &DriversListCommand::json, json_help);

  Subcommand<DriversAddCommand>(drivers, "add", "Give a name to a driver that is on this machine")
      .option("name", "", &DriversAddCommand::name, "The name for --driver and plans")
      .option("path", "", &DriversAddCommand::path,
              "An .icd file, a vendors folder, an install prefix or the library")
      .option("--env", "K=V", &DriversAddCommand::env,
              "An environment variable for the driver; may be repeated")
      .option("--inject", "FAULT", &DriversAddCommand::inject,
              "Plant a fault, such as clCreateContext:error=-5:rate=0.1; may be repeated");

  Subcommand<DriversInstallCommand>(drivers, "install", "Install a driver from conda-forge and add it")
      .option("spec", "", &DriversInstallCommand::spec,
              "PACKAGE=VERSION; pocl=6.0 becomes the driver pocl-6.0");

  Subcommand<DriversRemoveCommand>(drivers, "remove", "Forget a driver, and delete it if clrig installed it")
      .option("name", "", &DriversRemoveCommand::name, "The driver");
}

const RegisterSubcommand registration("drivers", define);

}  // namespace
}  // namespace clrig::drivers_command
