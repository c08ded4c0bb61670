// What all the jobs of a run must have in common, whenever they are submitted.
#pragma once

#include "harness/cluster/cluster_state.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Collects the login, drivers, workloads and programs. Throws UsageError for a driver that no job could use.
JobSettings job_settings_for(const Plan& plan, const std::vector<Driver>& drivers,
                             const Catalogue& catalogue);

// Names what has changed, such as "a driver". Absent if trials under both settings would be comparable.
std::optional<std::string> changed_setting(const JobSettings& before, const JobSettings& now);

}  // namespace clrig
