#include "harness/cli/options.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/manage.hpp"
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

Exit print_added(const Driver& driver) {
  print_line("Driver " + driver.name + ": " + library_of(driver).string());
  return Exit::ok;
}

Exit execute(const DriversListCommand& command) {
  print_document(driver_listing(known_drivers()), command.json);
  return Exit::ok;
}

Exit execute(const DriversAddCommand& command) {
  if (command.path.empty()) throw UsageError("drivers add: the path is empty");
  Driver driver{.name = command.name, .path = fs::absolute(command.path).string(), .inject = command.inject};
  for (const auto& setting : command.env) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos) throw UsageError("--env " + setting + ": expected NAME=VALUE");
    driver.env[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  add_driver(driver);
  return print_added(driver);
}

Exit execute(const DriversInstallCommand& command) {
  return print_added(install_driver(command.spec, note));
}

Exit execute(const DriversRemoveCommand& command) {
  print_line("Removed " + remove_driver(command.name).name);
  return Exit::ok;
}

void define(const Parser& app) {
  const Parser drivers = app.subcommand("drivers", "List, add, install and remove drivers");
  drivers.add_command<DriversListCommand>(
      "list", "List the system's drivers and the added ones",
      [](const Parser& parser, auto& command) { parser.flag("--json", command.json, json_help); });
  drivers.add_command<DriversAddCommand>(
      "add", "Give a name to a driver that is on this machine", [](const Parser& parser, auto& command) {
        parser.option("name", "", command.name, "The name for --driver and plans");
        parser.option("path", "", command.path,
                      "An .icd file, a vendors folder, an install prefix or the library");
        parser.option("--env", "K=V", command.env, "An environment variable for the driver; may be repeated");
        parser.option("--inject", "FAULT", command.inject,
                      "Plant a fault, such as clCreateContext:error=-5:rate=0.1; may be repeated");
      });
  drivers.add_command<DriversInstallCommand>(
      "install", "Install a driver from conda-forge and add it", [](const Parser& parser, auto& command) {
        parser.option("spec", "", command.spec, "PACKAGE=VERSION; pocl=6.0 becomes the driver pocl-6.0");
      });
  drivers.add_command<DriversRemoveCommand>(
      "remove", "Forget a driver, and delete it if clrig installed it",
      [](const Parser& parser, auto& command) { parser.option("name", "", command.name, "The driver"); });
}

const RegisterSubcommand registration("drivers", define);

}  // namespace
}  // namespace clrig::drivers_command
