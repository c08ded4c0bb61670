#include "harness/os/lock_file.hpp"

#include <cerrno>

#include "harness/os/win32/handles.hpp"
#include "harness/util/text.hpp"

namespace clrig {

using namespace win32;

namespace {

// A locked byte cannot be read by others, so this is one that no file reaches.
bool lock_last_byte(const Descriptor& file, DWORD flags) {
  OVERLAPPED place{};
  place.OffsetHigh = MAXLONG;
  return ::LockFileEx(handle_of(file), flags, 0, 1, 0, &place) != 0;
}

}  // namespace

Descriptor try_lock(const fs::path& file, Lockers lockers) {
  // Anyone can write in the lock's folder, so links are not followed and nothing is written.
  Descriptor lock = owned(::CreateFileW(file.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                        nullptr, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  with_errno(static_cast<bool>(lock));
  return kept_if_locked(std::move(lock), lockers);
}

// A folder cannot be locked, so the lock is the existence of an object that is named after it.
Descriptor try_lock_folder(const fs::path& folder) {
  std::wstring path = fs::canonical(folder).wstring();
  ::CharUpperW(path.data());
  Descriptor lock =
      owned(::CreateMutexW(nullptr, FALSE, wide("Global\\clrig-" + stable_hash(narrow(path))).c_str()));
  if (const DWORD error = ::GetLastError();
      error == ERROR_ALREADY_EXISTS || (!lock && error == ERROR_ACCESS_DENIED)) {
    lock = {};
    errno = EWOULDBLOCK;
  } else {
    with_errno(static_cast<bool>(lock));
  }
  return lock;
}

bool try_lock(const Descriptor& file, Lockers lockers) {
  if (with_errno(lock_last_byte(
          file, LOCKFILE_FAIL_IMMEDIATELY | (lockers == Lockers::one ? LOCKFILE_EXCLUSIVE_LOCK : 0))))
    return true;
  if (::GetLastError() == ERROR_LOCK_VIOLATION) errno = EWOULDBLOCK;
  return false;
}

void lock_exclusively(const Descriptor& file, const fs::path& name) {
  if (!lock_last_byte(file, LOCKFILE_EXCLUSIVE_LOCK)) throw_last_error("cannot lock " + name.string());
}

}  // namespace clrig
