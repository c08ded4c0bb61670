// Gathers the doctor's facts. Nothing here judges them, changes a device, or writes outside scratch folders.
#pragma once

#include "harness/doctor/check_runner.hpp"

namespace clrig::doctor {

// An empty `named` means every driver. Throws UsageError for a name that is no driver's.
HostFacts collect(const Lines& named, Seconds hang_after);

// The functions below are the steps of collect().

// Collects a driver's files, library, devices, hidden devices and cache. Creates no OpenCL context.
DriverFacts collect_driver(CheckRunner& runner, const Driver& driver);
// Runs a kernel on each device that is not hidden, and again under the user's layers if the loader
// loads them.
void try_kernels(CheckRunner& runner, const LoaderFacts& loader, DriverFacts& facts);

// Finds and tests the cache that a driver uses in that environment, leaving no file behind. Absent if the
// driver has none, or clrig does not know where it is.
std::optional<Cache> collect_cache(Family family, const Environment& environment);
// Whether the folder is mounted noexec. That breaks pocl, which loads its cached kernels as libraries.
bool forbids_execution(const fs::path& folder);

// Collects the host's loader, its variables and the platforms it offers, and the drivers that discovery does
// not show. Unusable caches are tested as they are.
void collect_host_drivers(CheckRunner& runner, HostFacts& facts);
// The library that an .icd file or other driver path leads to, if any.
std::optional<std::string> library_behind(const std::string& path);

// "python3, user ada", for a process id from NVML.
std::optional<std::string> process_name(unsigned pid);
// Collects what else can keep a user from a working driver.
void collect_host(CheckRunner& runner, HostFacts& facts);

}  // namespace clrig::doctor
