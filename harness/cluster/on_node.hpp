// What a job makes of its order on the node that it is given.
#pragma once

#include "harness/cluster/dispatch.hpp"
#include "harness/runner/driver_set.hpp"

namespace clrig {

// HTCondor gives a job no PATH, HOME or USER, and GPUs by names that no driver knows. `service` is there to
// find what a job's own variables break, so it lists devices without them.
void furnish(const JobContext& job, const JobSpec& spec);

// Those of the order, and the node's own.
std::vector<Driver> drivers_for(const JobSpec& spec);

// With cells on the devices that the job may use. Throws if they would not be like the rest of the run's.
Manifest manifest_on_node(const fs::path& folder, const JobContext& job, const JobSpec& spec,
                          const std::vector<Driver>& drivers, const DriverSet& driver_set,
                          const Catalogue& catalogue);

}  // namespace clrig
