// Checks whether this user can use a driver's kernel cache.
#pragma once

#include "harness/doctor/facts.hpp"

namespace clrig::doctor {

// Finds and tests the cache that a driver uses in that environment, leaving no file behind. Absent if the
// driver has none, or clrig does not know where it is.
std::optional<Cache> collect_cache(Family family, const Environment& environment);

// Whether the folder is mounted noexec. That breaks pocl, which loads its cached kernels as libraries.
bool forbids_execution(const fs::path& folder);

}  // namespace clrig::doctor
