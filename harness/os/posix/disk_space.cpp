#include "harness/os/disk_space.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "harness/util/text.hpp"

namespace clrig {

std::optional<std::string> lack_of_disk_space(const fs::path& folder) {
  // Several times what pocl takes for one kernel. It removes its files when it fails, so the file system
  // need not be full afterwards.
  constexpr rlim_t plenty_of_bytes = 16 << 20;
  constexpr fsfilcnt_t plenty_of_files = 256;
  // A file system that has no limit reports a total of zero.
  if (struct statvfs system{}; ::statvfs(folder.c_str(), &system) == 0) {
    if (const auto bytes = system.f_bavail * system.f_frsize; system.f_blocks > 0 && bytes < plenty_of_bytes)
      return fmt::format("has only {} KiB free", bytes / 1024);
    if (system.f_files > 0 && system.f_favail < plenty_of_files)
      return "has room for only " + counted(system.f_favail, "more file");
  }
  // Only a real allocation reveals a quota. It stays within RLIMIT_FSIZE, beyond which SIGXFSZ would kill
  // this process.
  rlimit size{};
  ::getrlimit(RLIMIT_FSIZE, &size);
  const Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  const auto trial_size = static_cast<off_t>(std::min(plenty_of_bytes, size.rlim_cur));
  if ((!file || ::fallocate(file.get(), 0, 0, trial_size) != 0) && (errno == EDQUOT || errno == ENOSPC))
    return fmt::format("is nearly full: {}", std::strerror(errno));
  return std::nullopt;
}

void rule_out_full_disk(const fs::path& folder) {
  if (const auto lack = lack_of_disk_space(folder)) {
    throw std::runtime_error(fmt::format(
        "the temporary folder {} {}, so a failure may not be the driver's; make room there, or set TMPDIR",
        folder.string(), *lack));
  }
}

bool reserve_disk_space(const Descriptor& file, std::size_t bytes) {
  const off_t end = ::lseek(file.get(), 0, SEEK_END);
  return ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, end, static_cast<off_t>(bytes)) == 0;
}

void release_disk_space(const Descriptor& file) {
  std::ignore = ::ftruncate(file.get(), ::lseek(file.get(), 0, SEEK_END));
}

}  // namespace clrig
