// Checks for free disk space. On a full disk a driver fails in ways that look like its own fault.
#pragma once

#include "harness/os/system.hpp"

namespace clrig {

// Several times what pocl takes for one kernel. It removes its files when it fails, so the file system need
// not be full afterwards.
inline constexpr std::uint64_t plenty_of_bytes = 16 << 20;

// Says why a kernel compiler may run out of space in the folder, as "has only 600 KiB free". Absent if there
// is plenty.
std::optional<std::string> lack_of_disk_space(const fs::path& folder);

// Call after a failure, with the temporary folder that was in use. Throws if lack of space may be the cause.
void rule_out_full_disk(const fs::path& folder);

// Takes an errno value. A quota counts too.
bool means_full_disk(int error);

// Allocates space beyond the file's end, where no reader sees it. False on failure, with errno telling why.
bool reserve_disk_space(const Descriptor& file, std::size_t bytes);
// Frees the part of that space that was not written.
void release_disk_space(const Descriptor& file);

}  // namespace clrig
