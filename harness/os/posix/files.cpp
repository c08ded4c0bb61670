#include "harness/os/files.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "harness/os/interrupts.hpp"

namespace clrig {
namespace {

// How long to wait for a pipe's writer, which a script may have started at the same time as clrig.
constexpr std::chrono::seconds wait_for_writer{1};

}  // namespace

Descriptor create_file(const fs::path& path, std::optional<fs::perms> permissions) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions ? 0600 : 0666));
  if (!file) throw_errno("cannot open " + path.string());
  return file;
}

void rename_file(const fs::path& from, const fs::path& to) {
  fs::rename(from, to);
}

void sync_folder(const fs::path& folder) {
  sync_file(open_folder(folder), folder);
}

fs::path own_program() {
  return fs::read_symlink("/proc/self/exe");
}

std::string read_bounded_input(const fs::path& path, std::size_t most_mib) {
  // Ctrl-C would not end a wait to open a named pipe.
  const Descriptor file = open_to_read(path, Blocking::no);
  if (!file) cannot_read(path, std::strerror(errno));
  std::vector<Watched> watched{{file.get()}};
  const Time deadline = Clock::now() + wait_for_writer;
  while (!watched[0].is_ready && Clock::now() < deadline) wait_for_events(watched, deadline);

  std::string bytes;
  std::array<char, 16384> chunk{};
  while (bytes.size() <= most_mib << 20U) {
    const auto count = read_some(file, chunk);
    if (count && *count > 0) {
      bytes.append(chunk.data(), *count);
    } else if (count) {
      if (bytes.empty() && !watched[0].is_ready) cannot_read(path, "it is a pipe that nothing writes to");
      return bytes;
    } else if (errno == EAGAIN) {
      wait_for_events(watched, Clock::now() + wait_for_writer);
    } else {
      cannot_read(path, std::strerror(errno));
    }
  }
  cannot_read(path, "it is over the limit of " + std::to_string(most_mib) + " MiB");
}

void sync_file(const Descriptor& file, const fs::path& name) {
  // EINVAL: some file systems cannot sync at all.
  if (::fsync(file.get()) != 0 && errno != EINVAL) throw_errno("cannot write " + name.string());
}

bool read_at(const Descriptor& file, std::uint64_t offset, std::span<char> into) {
  const auto count =
      TEMP_FAILURE_RETRY(::pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset)));
  return std::cmp_equal(count, into.size());
}

fs::path lock_file(std::string_view purpose) {
  // Root also avoids /run/lock unless everyone can write there, or it would lock other files than other users
  // do.
  std::error_code ignored;
  const bool is_shared =
      (fs::status("/run/lock", ignored).permissions() & fs::perms::others_write) != fs::perms::none;
  const fs::path locks = is_shared && ::access("/run/lock", W_OK) == 0 ? "/run/lock" : "/tmp";
  return locks / ("clrig-" + std::string(purpose) + ".lock");
}

fs::path user_folder(const char* variable, const fs::path& under_home) {
  if (const auto base = environment_variable(variable)) return fs::absolute(*base) / "clrig";
  if (const auto home = environment_variable("HOME")) return *home / under_home / "clrig";
  if (const passwd* user = ::getpwuid(::getuid())) return user->pw_dir / under_home / "clrig";
  // A batch job may have no home folder. This path has no files and cannot be written.
  return "/nonexistent" / under_home / "clrig";
}

fs::path temporary_folder() {
  return fs::absolute(environment_variable("TMPDIR").value_or("/tmp"));
}

fs::path make_scratch_folder(const fs::path& parent) {
  std::string path = parent / "clrig-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw_errno("cannot make a scratch folder in " + parent.string());
  return path;
}

Descriptor make_memory_file() {
  Descriptor file(::memfd_create("clrig", MFD_CLOEXEC));
  if (!file) throw_errno("cannot make a file in memory");
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get())).value_or("");
}

}  // namespace clrig
