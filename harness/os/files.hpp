// Reads users' files, writes files that must survive a power cut, and locates clrig's own files and folders.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "harness/os/system.hpp"

namespace clrig {

// Reads a file that the user named. Throws UsageError.
std::string read_input(const fs::path& path);
// The same for what may be a pipe. Also throws if nothing writes to it, or once it has read over the limit.
std::string read_bounded_input(const fs::path& path, std::size_t most_mib);
[[noreturn]] void cannot_read(const fs::path& path, const std::string& cause);

// The value on a file's first line "KEY<separator>VALUE", without quotes.
std::optional<std::string> value_in(const fs::path& file, std::string_view key, char separator);

inline constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;

// Writes atomically, and syncs to the disk. Without `permissions`, an existing file keeps its own.
void replace_file(const fs::path& path, std::string_view content, std::optional<fs::perms> permissions = {});
// The same for content that `write` produces piece by piece.
void replace_file_by(const fs::path& path, const std::function<void(const Descriptor&)>& write,
                     std::optional<fs::perms> permissions = {});
// Writes a file that the user named, which may be a pipe or lie in a folder that does not exist yet.
void write_output(const fs::path& path, std::string_view content);
// Fails if the file exists. One that is to get `permissions` is private until then.
Descriptor create_file(const fs::path& path, std::optional<fs::perms> permissions);
// Replaces `to`.
void rename_file(const fs::path& from, const fs::path& to);
void sync_folder(const fs::path& folder);
void sync_file(const Descriptor& file, const fs::path& name);
// Every write through the descriptor goes to the end of the file, which is made if it is not there.
Descriptor open_to_append(const fs::path& path);
// Fills `into` from that offset, and leaves the descriptor's own offset alone. False if it cannot. Linux
// only.
bool read_at(const Descriptor& file, std::uint64_t offset, std::span<char> into);

// The regular files in `folder` whose relative paths match a shell pattern, sorted.
std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern);

// A path inside the build folder or the installed folder that this program is in.
fs::path own_file(const fs::path& relative);
// One of the programs in its libexec/clrig.
fs::path helper_program(const std::string& name);
fs::path own_program();

// The file that every clrig on this host locks for that purpose.
fs::path lock_file(std::string_view purpose);

// clrig's folder under an XDG base directory: user_folder("XDG_DATA_HOME", ".local/share"). On Windows
// it is in %LOCALAPPDATA% unless the variable is set.
fs::path user_folder(const char* variable, const fs::path& under_home);

// TMPDIR, or else /tmp. On Windows, TMP or TEMP.
fs::path temporary_folder();
// Makes a private folder with a unique name.
fs::path make_scratch_folder(const fs::path& parent);
// Makes a file that has no name and is on no disk. Linux only.
Descriptor make_memory_file();
// Reads an open file from its start. Linux only.
std::string content_of(const Descriptor& file);

}  // namespace clrig
