#include "harness/os/disk_space.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "harness/util/text.hpp"

namespace clrig {

std::optional<std::string> lack_of_disk_space(const fs::path& folder) {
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
  if ((!file || ::fallocate(file.get(), 0, 0, trial_size) != 0) && means_full_disk(errno))
    return fmt::format("is nearly full: {}", std::strerror(errno));
  return std::nullopt;
}

bool means_full_disk(int error) {
  return error == ENOSPC || error == EDQUOT;
}

bool reserve_disk_space(const Descriptor& file, std::size_t bytes) {
  const off_t end = ::lseek(file.get(), 0, SEEK_END);
  return ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, end, static_cast<off_t>(bytes)) == 0;
}

void release_disk_space(const Descriptor& file) {
  std::ignore = ::ftruncate(file.get(), ::lseek(file.get(), 0, SEEK_END));
}

}  // namespace clrig
