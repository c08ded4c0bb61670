// Finds the driver, devices and plan with which this host can repeat a bundle's fault.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/model/driver.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

// Validates the case like any plan, which reads the files that it names. The plan has no drivers yet. Throws
// UsageError, which begins with `place`.
Plan checked_plan(const std::optional<Case>& what, double hang_after_s, const Catalogue& catalogue,
                  const std::string& place);

struct ListedDriver {
  Driver driver;
  bool same_build = false;
};

// Returns the candidate with the same build or, failing that, one with the same platform and version.
std::optional<ListedDriver> driver_like(const DriverRecord& theirs, std::vector<Driver> candidates);

// Shrinking needs an exact match, since its result is sent as the run's own fault. Both throw
// std::runtime_error, saying what differs.
Driver same_driver(const Bundle& bundle, std::vector<Driver> candidates);
void check_same_devices(const Bundle& bundle, const DriverRecord& here);

// The plan's case on the devices most like the bundle's, with no trials planned. Throws std::runtime_error if
// there are too few, and UsageError if the selector matches nothing.
Cell cell_for(const Plan& plan, const Bundle& bundle, const DriverRecord& here,
              const std::optional<std::string>& selector, const Catalogue& catalogue);

// The host's variables that affected the driver, overridden by the driver's own.
Environment variables_of(const Host& host, const DriverRecord& driver);

}  // namespace clrig::bundle
