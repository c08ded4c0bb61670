#include <fmt/format.h>

#include <algorithm>

#include "harness/cli/options.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/host.hpp"
#include "harness/output/terminal.hpp"
#include "harness/plan/validate.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/summaries.hpp"
#include "harness/runner/driver_set.hpp"

namespace clrig::devices_command {
namespace {

struct DevicesCommand {
  Words drivers;
  std::optional<std::string> hang_after;
  bool json = false;
};

void print_driver(const DriverRecord& driver) {
  print_line(labelled(driver.name, driver.emulated) +
             (driver.version.empty() ? "" : ", version " + driver.version));
  if (driver.failure) print_line("  " + describe_failure(driver.outcome, *driver.failure));
  if (driver.devices.empty()) return;
  Table table({"id", "type", "model", ">units", ">MiB", "compute mode"});
  for (const auto& device : driver.devices) {
    const auto gpu = std::ranges::find(driver.gpus, device.id, &GpuFacts::id);
    table.add({device.id, device.type, device.model, std::to_string(device.compute_units),
               fmt::format("{:.0f}", device.memory_mib),
               gpu != driver.gpus.end() ? gpu->compute_mode.value_or("") : ""});
  }
  table.print();
}

Exit execute(const DevicesCommand& command) {
  const auto known = known_drivers();
  std::vector<Driver> chosen = command.drivers.empty() ? known : std::vector<Driver>{};
  for (const auto& name : command.drivers) chosen.push_back(driver_named(known, name, "--driver"));
  const auto hang_after = hang_after_of({.hang_after = from_flag(command.hang_after, "--hang-after")});

  const DriverSet driver_set(chosen, Seconds(hang_after.value_or(default_hang_after.count())));
  if (command.json) {
    emit(dump({{"host", encode(this_host())}, {"drivers", encode(driver_set.drivers())}}, 2) + '\n');
  } else {
    std::ranges::for_each(driver_set.drivers(), print_driver);
  }
  if (!driver_set.listing_failures().empty()) return Exit::finding;
  for (const auto& driver : driver_set.drivers()) {
    if (!command.drivers.empty() && driver.devices.empty())
      throw std::runtime_error("driver " + driver.name + " has no devices");
  }
  if (std::ranges::count(driver_set.drivers(), Outcome::pass, &DriverRecord::outcome) > 0) return Exit::ok;
  throw std::runtime_error(
      "no OpenCL device found; \"clrig doctor\" says why, and \"clrig drivers install pocl\" gives one that "
      "runs on the processor");
}

void define(const Parser& app) {
  Subcommand<DevicesCommand>(app, "devices", "List each driver's devices")
      .option("--driver", "NAME", &DevicesCommand::drivers, "Only this driver; may be repeated")
      .option("--hang-after", "SECONDS", &DevicesCommand::hang_after, hang_help)
      .flag("--json", &DevicesCommand::json, json_help);
}

const RegisterSubcommand registration("devices", define);

}  // namespace
}  // namespace clrig::devices_command
