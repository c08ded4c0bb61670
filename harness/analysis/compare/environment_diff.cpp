#include "harness/analysis/compare/environment_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {
namespace {

using FactValues = std::set<std::string>;

// A sensor, and the difference between medians that is worth a word.
struct Gauge {
  const char* what;
  const char* unit;
  std::optional<double> GpuReadings::* reading;
  double tolerance;
};
constexpr std::array gauges{Gauge{"clock under load", "MHz", &GpuReadings::clock_mhz, 30},
                            Gauge{"memory clock under load", "MHz", &GpuReadings::memory_clock_mhz, 30},
                            Gauge{"temperature", "C", &GpuReadings::temperature_c, 10}};

struct Conditions {
  std::map<std::string, FactValues> facts;
  std::array<std::vector<double>, gauges.size()> readings;

  void add(const std::string& what, const std::optional<std::string>& value) {
    if (value && !value->empty()) facts[what].insert(*value);
  }
  void add(const std::string& what, std::optional<double> value, const char* unit) {
    if (value) facts[what].insert(fmt::format("{:.0f} {}", *value, unit));
  }
};

void add_telemetry(const Telemetry& telemetry, Conditions& conditions) {
  for (const auto& reason : telemetry.readings.throttle_reasons.value_or(std::vector<std::string>{})) {
    if (reason != "idle") conditions.add("throttling", reason);
  }
  if (telemetry.other_users > 0) conditions.add("other users of the GPU", "some");
  for (std::size_t i = 0; i < gauges.size(); ++i) {
    if (const auto reading = telemetry.readings.*gauges.at(i).reading)
      conditions.readings.at(i).push_back(*reading);
  }
}

void add_trial(const Trial& trial, Conditions& conditions) {
  conditions.add("host", trial.host);
  if (trial.workload_version)
    conditions.add("workload version of " + work_in(trial.axes), std::to_string(*trial.workload_version));
  conditions.add("workload library", trial.workload_library);
  conditions.add("digest of the images", trial.images_digest);
  for (const auto& [name, value] : trial.facts) {
    if (name.ends_with("_version") || name.ends_with("_renderer")) conditions.add(name, value);
  }
  for (const auto& device : trial.devices) {
    conditions.add("device", device.name.id);
    conditions.add("device model", device.name.model);
    if (device.telemetry) add_telemetry(*device.telemetry, conditions);
  }
}

void add_sitting(const Sitting& sitting, const DriverRecord& driver, Conditions& conditions) {
  conditions.add("clrig", sitting.clrig_version);
  conditions.add("operating system", sitting.host.os);
  conditions.add("kernel", sitting.host.kernel);
  conditions.add("processor", sitting.host.cpu);
  conditions.add("cores", std::to_string(sitting.host.cores));
  conditions.add("host memory", sitting.host.memory_mib / 1024, "GiB");
  conditions.add("ICD loader", driver.loader);
  for (const auto* variables : {&sitting.host.env, &driver.env}) {
    for (const auto& [name, value] : *variables) conditions.add("variable " + name, '"' + value + '"');
  }
  for (const GpuFacts& gpu : driver.gpus) {
    if (!conditions.facts["device"].contains(gpu.id)) continue;
    conditions.add("firmware", gpu.vbios);
    conditions.add("compute mode", gpu.compute_mode);
    conditions.add("power limit", gpu.power_limit_w, "W");
    conditions.add("highest clock", gpu.max_clock_mhz, "MHz");
    conditions.add("highest memory clock", gpu.max_memory_clock_mhz, "MHz");
  }
}

Conditions conditions_of(const Provenance& side) {
  Conditions conditions;
  for (const Trial* trial : side.trials) add_trial(*trial, conditions);
  std::vector<const Sitting*> sittings = side.sittings;
  for (const Run& run : side.runs) {
    for (const Sitting& sitting : run.manifest.sittings) sittings.push_back(&sitting);
  }
  for (const Sitting* sitting : sittings) {
    const auto driver = std::ranges::find(sitting->drivers, side.trials[0]->driver.name, &DriverRecord::name);
    if (driver != sitting->drivers.end() && conditions.facts["host"].contains(sitting->host.name))
      add_sitting(*sitting, *driver, conditions);
  }
  return conditions;
}

std::string listed(const FactValues& values) {
  return values.empty() ? "none" : some_of({values.begin(), values.end()}, 3);
}

}  // namespace

std::string EnvironmentDiff::sentence() const {
  return fmt::format("Differs too: {}, {} against {}.", what, candidate, baseline);
}

std::vector<EnvironmentDiff> environment_diffs_between(const Provenance& baseline,
                                                       const Provenance& candidate) {
  if (baseline.trials.empty() || candidate.trials.empty()) return {};
  Conditions before = conditions_of(baseline);
  Conditions after = conditions_of(candidate);
  for (const auto& fact : after.facts) before.facts.try_emplace(fact.first);

  std::vector<EnvironmentDiff> found;
  for (const auto& [what, values] : before.facts) {
    if (values != after.facts[what]) found.push_back({what, listed(values), listed(after.facts[what])});
  }
  for (std::size_t i = 0; i < gauges.size(); ++i) {
    if (before.readings.at(i).empty() || after.readings.at(i).empty()) continue;
    const Gauge& gauge = gauges.at(i);
    const double then = median(before.readings.at(i));
    const double now = median(after.readings.at(i));
    if (std::abs(now - then) <= gauge.tolerance) continue;
    found.push_back(
        {gauge.what, fmt::format("{:.0f} {}", then, gauge.unit), fmt::format("{:.0f} {}", now, gauge.unit)});
  }
  return found;
}

}  // namespace clrig
