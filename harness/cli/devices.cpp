
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/listings.hpp"
#include "harness/runner/driver_set.hpp"
#include "harness/util/containers.hpp"

namespace clrig::devices_command {
namespace {

struct DevicesCommand {
  Words drivers;
  Flag hang_after;
  bool json = false;
};

Exit execute(const DevicesCommand& command) {
  const auto known = known_drivers();
  std::vector<Driver> chosen = command.drivers.empty() ? known : std::vector<Driver>{};
  for (const auto& name : command.drivers) chosen.push_back(driver_named(known, name, "--driver"));
  const DriverSet driver_set(chosen, hang_limit_of(command.hang_after));
  print_document(device_listing(driver_set.drivers()), command.json);
  if (!driver_set.listing_failures().empty()) return Exit::finding;
  for (const auto& driver : driver_set.drivers()) {
    if (!command.drivers.empty() && driver.devices.empty())
      throw std::runtime_error("driver " + driver.name + " has no devices");
  }
  if (contains(driver_set.drivers(), Outcome::pass, &DriverRecord::outcome)) return Exit::ok;
  throw std::runtime_error(
      fmt::format(R"(no OpenCL device found; "clrig doctor" says why, and {})", first_driver_advice));
}

void add_options(const Parser& parser, DevicesCommand& command) {
  parser.option("--driver", "NAME", command.drivers, "Only this driver; may be repeated");
  parser.option("--hang-after", "SECONDS", command.hang_after, hang_help);
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("devices", "List each driver's devices", add_options);

}  // namespace
}  // namespace clrig::devices_command
