#pragma once

#include "harness/doctor/facts.hpp"

namespace clrig::doctor {

// The kernel cache that a driver uses in that environment, and whether this user can. Absent if the driver
// has none, or clrig does not know where. Leaves nothing behind.
std::optional<Cache> examine_cache(Family family, const Environment& environment);

// pocl loads its kernels from its cache, as libraries.
bool forbids_execution(const fs::path& folder);

// Why a compiler may run out of room there, as "has only 600 KiB free". Absent if it has plenty.
std::optional<std::string> lack_of_room(const fs::path& folder);

}  // namespace clrig::doctor
