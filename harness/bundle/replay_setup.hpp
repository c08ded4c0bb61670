// Setting a bundle's fault up on this host.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/model/driver.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

// Checked as any plan is, which reads the files that the case names. It has no drivers yet. Throws
// UsageError, which begins with `place`.
Plan checked_plan(const std::optional<Case>& what, double hang_after_s, const Catalogue& catalogue,
                  const std::string& place);

struct ListedDriver {
  Driver driver;
  bool same_build = false;
};

// Lists the candidates until it finds the same build. Else one with the same platform and version, if any.
std::optional<ListedDriver> driver_like(const DriverRecord& theirs, std::vector<Driver> candidates);

// For shrinking, whose result goes out as the run's own fault. Each throws std::runtime_error with what
// differs.
Driver same_driver(const Bundle& bundle, std::vector<Driver> candidates);
void check_same_devices(const Bundle& bundle, const DriverRecord& here);

// The plan's case on the devices most like the bundle's, with no trials planned. Throws std::runtime_error if
// there are too few, and UsageError if the selector matches nothing.
Cell cell_for(const Plan& plan, const Bundle& bundle, const DriverRecord& here,
              const std::optional<std::string>& selector, const Catalogue& catalogue);

// Those of the host's that steered the driver, and over them the driver's own.
Environment variables_of(const Host& host, const DriverRecord& driver);

}  // namespace clrig::bundle
