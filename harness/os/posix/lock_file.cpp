#include "harness/os/lock_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

namespace clrig {

Descriptor try_lock(const fs::path& file, Lockers lockers) {
  // Its folder is anyone's to write in, so links are not followed, and nothing is written.
  constexpr int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  constexpr mode_t readable_by_all = 0644;
  Descriptor lock(::open(file.c_str(), flags | O_CREAT | O_EXCL, readable_by_all));
  if (lock) {
    ::fchmod(lock.get(), readable_by_all);
  } else if (errno == EEXIST) {
    lock = Descriptor(::open(file.c_str(), flags));
  }
  if (!lock || ::flock(lock.get(), (lockers == Lockers::one ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) return lock;
  const int reason = errno;
  lock = {};
  errno = reason;
  return lock;
}

}  // namespace clrig
