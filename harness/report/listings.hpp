// What `clrig list`, `clrig devices` and `clrig drivers list` show.
#pragma once

#include "harness/model/driver.hpp"
#include "harness/model/run.hpp"
#include "harness/output/document.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// With a scenario's name, its axes and metrics. Throws UsageError if there is no such scenario.
Document catalogue_listing(const Catalogue& catalogue, const std::optional<std::string>& scenario);
Document device_listing(const std::vector<DriverRecord>& drivers);
// Secrets in the drivers' variables are masked.
Document driver_listing(std::vector<Driver> drivers);

}  // namespace clrig
