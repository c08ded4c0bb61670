#pragma once

#include "harness/doctor/facts.hpp"

namespace clrig::doctor {

// The kernel cache that a driver uses in that environment, and whether this user can. Absent if the driver
// has none, or clrig does not know where. Leaves nothing behind.
std::optional<Cache> collect_cache(Family family, const Environment& environment);

// pocl loads its kernels from its cache, as libraries.
bool forbids_execution(const fs::path& folder);

}  // namespace clrig::doctor
