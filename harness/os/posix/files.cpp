#include "harness/os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>

#include <cerrno>
#include <cstring>

#include "harness/util/errors.hpp"

namespace clrig {

std::string read_input(const fs::path& path) {
  auto text = read_file(path);
  if (!text) throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return std::move(*text);
}

void sync_file(const Descriptor& file, const fs::path& name) {
  // EINVAL: some file systems cannot sync at all.
  if (::fsync(file.get()) != 0 && errno != EINVAL) throw_errno("cannot write " + name.string());
}

void replace_file(const fs::path& path, std::string_view content, std::optional<fs::perms> permissions) {
  // Through links, so that a linked file stays linked.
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
    write_all(file, content, partial);
    sync_file(file, partial);
    fs::rename(partial, target);
  } catch (...) {
    ::unlink(partial.c_str());
    throw;
  }
  sync_file(open_file(target.parent_path(), O_RDONLY | O_DIRECTORY), target);
}

void write_output(const fs::path& path, std::string_view content) {
  if (fs::exists(path) && (!fs::is_regular_file(path) || path.string().starts_with("/dev/"))) {
    write_all(open_file(path, O_WRONLY | O_APPEND), content, path);
    return;
  }
  fs::create_directories(fs::absolute(path).parent_path());
  replace_file(path, content);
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
  // Root, too, passes over one that is not everyone's, or it would lock other files than the rest do.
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
  // Batch jobs may have no home at all. Nothing is there, and nothing can be put there.
  return "/nonexistent" / under_home / "clrig";
}

}  // namespace clrig
