#include "harness/analysis/compare/environment_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/model/environment_facts.hpp"
#include "harness/model/inputs.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig {
namespace {

using FactValues = std::set<std::string>;

// A GPU sensor. Medians that differ by more than `tolerance` are reported.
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
  for (const Run& run : side.runs) append_all(sittings, addresses_of(run.manifest.sittings));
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

// Says which part of the work differs, given the two sides' unequal values of the workload library.
const char* changed_work_between(const FactValues& before, const FactValues& after) {
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(before, after, std::back_inserter(changed));
  const auto is_library = [](const std::string& value) { return without_command_digest(value) == value; };
  if (std::ranges::all_of(changed, is_library)) return "A workload's library";
  const auto files_in = [](const FactValues& values) {
    FactValues files;
    for (const std::string& value : values) files.insert(without_command_digest(value));
    return files;
  };
  if (files_in(before) == files_in(after)) return "Your program's arguments, variables or checks";
  return std::ranges::any_of(changed, is_library) ? "Your program or a workload's library" : "Your program";
}

std::string listed(const FactValues& values) {
  return values.empty() ? "none" : some_of({values.begin(), values.end()}, 3);
}

}  // namespace

std::string EnvironmentDiff::sentence() const {
  if (changed_work.empty()) return fmt::format("Also changed: {}, from {} to {}.", what, baseline, candidate);
  return fmt::format("{} changed, so a difference may not be due to the driver. It was {}, and is now {}.",
                     changed_work, baseline, candidate);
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
    if (values == after[what]) continue;
    found.push_back({what, listed(values), listed(after[what]),
                     what == fact_name::workload_library ? changed_work_between(values, after[what]) : ""});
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
