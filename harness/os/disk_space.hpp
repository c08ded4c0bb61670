// Room on the disk. A driver that has none fails in ways that look like its own fault.
#pragma once

#include "harness/os/posix.hpp"

namespace clrig {

// Why a compiler may run out of room there, as "has only 600 KiB free". Absent if it has plenty.
std::optional<std::string> lack_of_disk_space(const fs::path& folder);

// For a temporary folder in which something has failed. Throws if lack of room may be why.
void rule_out_full_disk(const fs::path& folder);

}  // namespace clrig
