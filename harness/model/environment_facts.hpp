// Collects the facts that may explain why two sets of trials differ: the host, the device, the driver's
// settings and the workload's inputs. `compare`, `history`, `fleet` and bundles all take them from here, so
// a fact has one name everywhere.
#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/model/run.hpp"

namespace clrig {

// The values that each fact had, by the fact's name. A fact that was not recorded has no entry.
using EnvironmentFacts = std::map<std::string, std::set<std::string>>;

// The names of the facts that other code treats specially.
namespace fact_name {
inline constexpr const char* host = "host";
inline constexpr const char* device = "device";
inline constexpr const char* processor = "processor";
inline constexpr const char* kernel = "kernel";
inline constexpr const char* driver_version = "driver version";
inline constexpr const char* platform = "platform";
inline constexpr const char* build_id = "build id";
inline constexpr const char* planted_faults = "planted faults";
// Identifies the user's program, or the library that does a workload's work.
inline constexpr const char* workload_library = "workload library";
inline constexpr const char* images_digest = "digest of the images";
// The name of an environment variable follows this prefix.
inline constexpr const char* variable = "variable ";
}  // namespace fact_name

// Adds the trial's host, devices, inputs and throttling. Call this first: the other two functions describe
// only the devices that it has added.
void add_trial_facts(const Trial& trial, EnvironmentFacts& facts);
// Adds what surrounds the driver in a sitting: the host, variables, ICD loader and GPU settings.
void add_sitting_facts(const Sitting& sitting, const DriverRecord& driver, EnvironmentFacts& facts);
// Adds what identifies the driver itself. `compare` leaves these out, since the driver is what it compares.
void add_driver_facts(const DriverRecord& driver, EnvironmentFacts& facts);

// Whether a missing entry means "none", as for an unset variable, rather than "not recorded".
bool absence_means_none(const std::string& name);

}  // namespace clrig
