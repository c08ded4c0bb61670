// Collects Windows' registry entries, what its loader offers a program, and how this process is logged on.
#include <fmt/format.h>

#include "harness/doctor/collect.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/os/library.hpp"
#include "harness/os/service.hpp"

namespace clrig::doctor {

void collect_host_drivers(CheckRunner& runner, HostFacts& facts) {
  LoaderFacts& loader = facts.loader;
  for (const os::RegisteredDriver& entry : os::registered_drivers()) {
    std::error_code ignored;
    const bool exists = fs::exists(located(entry.library), ignored);
    if (entry.disabled || entry.is_for_32_bit || !exists) loader.unused_entries.push_back({entry, exists});
  }
  const auto [library, failed] = runner.open_library(loader_library, own_environment());
  loader.failure = failed;
  if (!library || failed) return;
  loader.requests = {library->error, library->path};
  if (library->error) return;

  Lines libraries;
  for (const DriverFacts& driver : facts.drivers) {
    if (driver.is_system() && !driver.library.empty()) libraries.push_back(driver.library);
  }
  auto offer = runner.take_offer(libraries, runner.with_own_caches(own_environment()));
  loader.offer = std::move(offer.answer);
  loader.failure = std::move(offer.failed);
}

void collect_host(CheckRunner& /*runner*/, HostFacts& facts) {
  for (DriverFacts& driver : facts.drivers) {
    Environment environment = driver.driver.env;
    environment.merge(own_environment());
    driver.missing_imports = os::missing_delayed_imports(driver.library, environment);
  }
  if (!os::lacks_desktop()) return;
  auto logon = os::logon_facts();
  facts.service_logon = fmt::format("session {}, window station {}, account {}", logon["session"],
                                    logon["window_station"], logon["account"]);
}

// The rest is not looked at on Windows.

std::optional<std::string> process_name(unsigned /*pid*/) {
  return std::nullopt;
}

std::optional<Cache> collect_cache(Family /*family*/, const Environment& /*environment*/) {
  return std::nullopt;
}

bool forbids_execution(const fs::path& /*folder*/) {
  return false;
}

}  // namespace clrig::doctor
