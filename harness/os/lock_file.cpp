#include "harness/os/lock_file.hpp"

#include <cerrno>

namespace clrig {

Descriptor kept_if_locked(Descriptor file, Lockers lockers) {
  if (!file || try_lock(file, lockers)) return file;
  const int reason = errno;
  file = {};
  errno = reason;
  return file;
}

}  // namespace clrig
