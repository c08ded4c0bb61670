// Checks for free disk space. On a full disk a driver fails in ways that look like its own fault.
#pragma once

#include "harness/os/posix.hpp"

namespace clrig {

// Says why a kernel compiler may run out of space in the folder, as "has only 600 KiB free". Absent if there
// is plenty.
std::optional<std::string> lack_of_disk_space(const fs::path& folder);

// Call after a failure, with the temporary folder that was in use. Throws if lack of space may be the cause.
void rule_out_full_disk(const fs::path& folder);

}  // namespace clrig
