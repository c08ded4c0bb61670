// The MPI installations that clrig was built against, and how to start processes under them.
#pragma once

#include <string>
#include <vector>

#include "harness/os/environment.hpp"

namespace clrig {

struct MpiInstallation {
  fs::path worker;
  fs::path launcher;
};

// Open MPI and MPICH, whether or not they were found, and then those that the user added.
std::vector<std::string> mpi_names();

// Absent if clrig was built without a worker for that MPI.
std::optional<MpiInstallation> find_mpi(const std::string& name);

// Keeps a job on this host, off the network and out of any scheduler's allocation, with its files in
// `scratch`. What the user has set for MPI stays.
void confine_mpi(Environment& environment, const fs::path& scratch);

}  // namespace clrig
