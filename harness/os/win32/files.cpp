#include "harness/os/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

Descriptor create_file(const fs::path& path, std::optional<fs::perms> permissions) {
  const bool is_private = permissions && (*permissions & fs::perms::others_read) == fs::perms::none;
  Descriptor file = owned(::CreateFileW(path.c_str(), GENERIC_WRITE, share_all,
                                        is_private ? private_access() : nullptr, CREATE_NEW, 0, nullptr));
  if (!file) throw_last_error("cannot open " + path.string());
  return file;
}

// It fails while anything has the old file open, as virus scanners and the search indexer do for a moment.
void rename_file(const fs::path& from, const fs::path& to) {
  const Time deadline = Clock::now() + std::chrono::seconds(5);
  while (::MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) == 0) {
    const DWORD error = ::GetLastError();
    if ((error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION) || Clock::now() >= deadline)
      throw_last_error("cannot replace " + to.string());
    ::Sleep(20);
  }
}

// NTFS keeps a folder's entries in its own journal.
void sync_folder(const fs::path& /*folder*/) {}

void sync_file(const Descriptor& file, const fs::path& name) {
  // Some file systems cannot sync at all.
  if (::FlushFileBuffers(handle_of(file)) == 0 && ::GetLastError() != ERROR_INVALID_FUNCTION)
    throw_last_error("cannot write " + name.string());
}

fs::path own_program() {
  return path_of_module(nullptr);
}

std::string read_bounded_input(const fs::path& path, std::size_t most_mib) {
  const Descriptor file = open_to_read(path, Blocking::yes);
  if (!file) cannot_read(path, std::strerror(errno));
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (bytes.size() <= most_mib << 20U) {
    const auto count = read_some(file, chunk);
    if (!count) cannot_read(path, std::strerror(errno));
    if (*count == 0) return bytes;
    bytes.append(chunk.data(), *count);
  }
  cannot_read(path, "it is over the limit of " + std::to_string(most_mib) + " MiB");
}

fs::path lock_file(std::string_view purpose) {
  // Every user may make a file there, and read the others'.
  return fs::path(environment_variable("PROGRAMDATA").value_or("C:\\ProgramData")) /
         ("clrig-" + std::string(purpose) + ".lock");
}

fs::path user_folder(const char* variable, const fs::path& /*under_home*/) {
  if (const auto base = environment_variable(variable)) return fs::absolute(*base) / "clrig";
  // A batch job may have no profile. This path has no files and cannot be written.
  return fs::path(environment_variable("LOCALAPPDATA").value_or(R"(\\.\nonexistent)")) / "clrig";
}

fs::path temporary_folder() {
  std::array<wchar_t, MAX_PATH + 2> path{};
  ::GetTempPathW(static_cast<DWORD>(path.size()), path.data());
  // Without its last backslash.
  return fs::path(path.data()).parent_path();
}

fs::path make_scratch_folder(const fs::path& parent) {
  // The names of a trial's pipes come from this one, so nobody must be able to guess it.
  std::random_device random;
  fs::path path = parent / fmt::format("clrig-{:08x}{:08x}", random(), random());
  if (::CreateDirectoryW(path.c_str(), private_access()) == 0)
    throw_last_error("cannot make a scratch folder in " + parent.string());
  return path;
}

}  // namespace clrig
