// Prepares a job's environment, drivers and cells on the node that it was given.
#pragma once

#include "harness/cluster/dispatch.hpp"
#include "harness/runner/driver_set.hpp"

namespace clrig {

// Sets up the job's variables: HTCondor gives no PATH, HOME or USER, and names GPUs as no driver does. A plan
// of only `service` tests what a job's variables break, so it lists devices without them.
void set_job_environment(const JobContext& job, const JobSpec& spec);

// The drivers in the job's spec, and the node's own.
std::vector<Driver> drivers_for(const JobSpec& spec);

// Makes cells on the devices that the job may use. Throws if they would not be comparable with the
// run's others.
Manifest manifest_on_node(const fs::path& folder, const JobContext& job, const JobSpec& spec,
                          const std::vector<Driver>& drivers, const DriverSet& driver_set,
                          const Catalogue& catalogue);

}  // namespace clrig
