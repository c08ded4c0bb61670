#include "harness/analysis/compare/environment_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/model/environment_facts.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {
namespace {

using FactValues = std::set<std::string>;

// A sensor, and the difference between medians that is worth a word.
struct Sensor {
  const char* what;
  const char* unit;
  std::optional<double> GpuReadings::* reading;
  double tolerance;
};
constexpr std::array sensors{Sensor{"clock under load", "MHz", &GpuReadings::clock_mhz, 30},
                             Sensor{"memory clock under load", "MHz", &GpuReadings::memory_clock_mhz, 30},
                             Sensor{"temperature", "C", &GpuReadings::temperature_c, 10}};

EnvironmentFacts facts_of(const Provenance& side, DriverDiffs driver_diffs) {
  EnvironmentFacts facts;
  for (const Trial* trial : side.trials) add_trial_facts(*trial, facts);
  std::vector<const Sitting*> sittings = side.sittings;
  for (const Run& run : side.runs) {
    for (const Sitting& sitting : run.manifest.sittings) sittings.push_back(&sitting);
  }
  for (const Sitting* sitting : sittings) {
    const DriverRecord* driver = sitting->driver(side.trials[0]->driver.name);
    if (driver == nullptr || !facts[fact_name::host].contains(sitting->host.name)) continue;
    add_sitting_facts(*sitting, *driver, facts);
    if (driver_diffs == DriverDiffs::included) add_driver_facts(*driver, facts);
  }
  return facts;
}

std::optional<double> median_reading(const Provenance& side, const Sensor& sensor) {
  std::vector<double> readings;
  for (const Trial* trial : side.trials) {
    for (const DeviceRecord& device : trial->devices) {
      if (!device.telemetry) continue;
      if (const auto reading = device.telemetry->readings.*sensor.reading) readings.push_back(*reading);
    }
  }
  return readings.empty() ? std::nullopt : std::optional(median(std::move(readings)));
}

std::string listed(const FactValues& values) {
  return values.empty() ? "none" : some_of({values.begin(), values.end()}, 3);
}

}  // namespace

std::string EnvironmentDiff::sentence() const {
  return fmt::format("Differs too: {}, {} against {}.", what, candidate, baseline);
}

std::vector<EnvironmentDiff> environment_diffs_between(const Provenance& baseline,
                                                       const Provenance& candidate,
                                                       DriverDiffs driver_diffs) {
  if (baseline.trials.empty() || candidate.trials.empty()) return {};
  EnvironmentFacts before = facts_of(baseline, driver_diffs);
  EnvironmentFacts after = facts_of(candidate, driver_diffs);
  for (const auto& fact : after) before.try_emplace(fact.first);

  std::vector<EnvironmentDiff> found;
  for (const auto& [what, values] : before) {
    if (values != after[what]) found.push_back({what, listed(values), listed(after[what])});
  }
  for (const Sensor& sensor : sensors) {
    const auto then = median_reading(baseline, sensor);
    const auto now = median_reading(candidate, sensor);
    if (!then || !now || std::abs(*now - *then) <= sensor.tolerance) continue;
    found.push_back({sensor.what, fmt::format("{:.0f} {}", *then, sensor.unit),
                     fmt::format("{:.0f} {}", *now, sensor.unit)});
  }
  return found;
}

}  // namespace clrig
