// Files that must survive a power cut, and where clrig's own files are.
#pragma once

#include <string>
#include <string_view>

#include "harness/os/posix.hpp"

namespace clrig {

// For files that the user names. Throws UsageError.
std::string read_input(const fs::path& path);
// The same for what may be a pipe. Also throws if nothing writes to it, or once it has read over the limit.
std::string read_bounded_input(const fs::path& path, std::size_t most_mib);

inline constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;

// Leaves the file either as it was or complete, and on the disk. Without `permissions`, it keeps its own.
void replace_file(const fs::path& path, std::string_view content, std::optional<fs::perms> permissions = {});
// For files that the user names, which may be pipes or lie in a folder that is not there yet.
void write_output(const fs::path& path, std::string_view content);
void sync_file(const Descriptor& file, const fs::path& name);

// A path inside the build folder or the installed folder that this program is in.
fs::path own_file(const fs::path& relative);

// The file that every clrig on this host locks for that purpose.
fs::path lock_file(std::string_view purpose);

// clrig's folder under an XDG base directory: user_folder("XDG_DATA_HOME", ".local/share").
fs::path user_folder(const char* variable, const fs::path& under_home);

// TMPDIR, or else /tmp.
fs::path temporary_folder();
// Makes a private folder with a unique name.
fs::path make_scratch_folder(const fs::path& parent);
// Returns a descriptor that reads the new FIFO without blocking.
Descriptor make_named_pipe(const fs::path& path);

}  // namespace clrig
