#include "harness/os/lock_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace clrig {

Descriptor try_lock(const fs::path& file, Lockers lockers) {
  // Anyone can write in the lock's folder, so links are not followed and nothing is written.
  constexpr int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  constexpr mode_t readable_by_all = 0644;
  Descriptor lock(::open(file.c_str(), flags | O_CREAT | O_EXCL, readable_by_all));
  if (lock) {
    ::fchmod(lock.get(), readable_by_all);
  } else if (errno == EEXIST) {
    lock = Descriptor(::open(file.c_str(), flags));
  }
  return kept_if_locked(std::move(lock), lockers);
}

Descriptor try_lock_folder(const fs::path& folder) {
  return kept_if_locked(open_folder(folder), Lockers::one);
}

bool try_lock(const Descriptor& file, Lockers lockers) {
  return ::flock(file.get(), (lockers == Lockers::one ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
}

void lock_exclusively(const Descriptor& file, const fs::path& name) {
  while (::flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw_errno("cannot lock " + name.string());
  }
}

}  // namespace clrig
