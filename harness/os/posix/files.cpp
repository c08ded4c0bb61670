#include "harness/os/files.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "harness/os/interrupts.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// How long to wait for a pipe's writer, which a script may have started at the same time as clrig.
constexpr std::chrono::seconds wait_for_writer{1};

[[noreturn]] void cannot_read(const fs::path& path, const std::string& cause) {
  throw UsageError("cannot read " + path.string() + ": " + cause);
}

}  // namespace

std::string read_input(const fs::path& path) {
  auto text = read_file(path);
  if (!text) cannot_read(path, std::strerror(errno));
  return std::move(*text);
}

std::string read_bounded_input(const fs::path& path, std::size_t most_mib) {
  // Ctrl-C would not end a wait to open a named pipe.
  const Descriptor file = open_to_read(path, Blocking::no);
  if (!file) cannot_read(path, std::strerror(errno));
  std::vector<pollfd> watched{{file.get(), POLLIN, 0}};
  const Time deadline = Clock::now() + wait_for_writer;
  while (watched[0].revents == 0 && Clock::now() < deadline) wait_for_events(watched, deadline);

  std::string bytes;
  std::array<char, 16384> chunk{};
  while (bytes.size() <= most_mib << 20U) {
    const auto count = read_some(file, chunk);
    if (count && *count > 0) {
      bytes.append(chunk.data(), *count);
    } else if (count) {
      if (bytes.empty() && watched[0].revents == 0) cannot_read(path, "it is a pipe that nothing writes to");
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

void replace_file(const fs::path& path, std::string_view content, std::optional<fs::perms> permissions) {
  replace_file_by(path, [&](const Descriptor& file) { write_all(file, content, path); }, permissions);
}

void replace_file_by(const fs::path& path, const std::function<void(const Descriptor&)>& write,
                     std::optional<fs::perms> permissions) {
  // Follows symbolic links, so that a link is not replaced by a file.
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (!permissions && fs::exists(target)) permissions = fs::status(target).permissions();
  // A file that already has this name may be the user's.
  fs::path partial = target.string() + ".partial";
  while (fs::exists(fs::symlink_status(partial))) partial += '+';
  const Descriptor file(
      ::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions ? 0600 : 0666));
  if (!file) throw_errno("cannot open " + partial.string());
  try {
    if (permissions) fs::permissions(partial, *permissions);
    write(file);
    sync_file(file, partial);
    fs::rename(partial, target);
  } catch (...) {
    ::unlink(partial.c_str());
    throw;
  }
  sync_file(open_folder(target.parent_path()), target);
}

void write_output(const fs::path& path, std::string_view content) {
  if (fs::exists(path) && (!fs::is_regular_file(path) || path.string().starts_with("/dev/"))) {
    write_all(open_file(path, O_WRONLY | O_APPEND), content, path);
    return;
  }
  fs::create_directories(fs::absolute(path).parent_path());
  replace_file(path, content);
}

Descriptor open_to_append(const fs::path& path) {
  return open_file(path, O_WRONLY | O_CREAT | O_APPEND);
}

bool read_at(const Descriptor& file, std::uint64_t offset, std::span<char> into) {
  const auto count =
      TEMP_FAILURE_RETRY(::pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset)));
  return std::cmp_equal(count, into.size());
}

std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const fs::path name = entry->path().lexically_relative(folder);
    if (std::error_code ignored;
        entry->is_regular_file(ignored) &&
        (name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0))
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path own_file(const fs::path& relative) {
  static const fs::path root = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  fs::path path = root / relative;
  if (!fs::exists(path)) {
    throw std::runtime_error(path.string() +
                             " is missing; clrig needs the whole folder that it was installed in");
  }
  return path;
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

Descriptor make_named_pipe(const fs::path& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw_errno("cannot make " + path.string());
  // As a writer too, so that it never reads as closed.
  return open_file(path, O_RDWR | O_NONBLOCK);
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
