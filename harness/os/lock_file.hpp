// Locks that the clrigs of all users on a host share.
#pragma once

#include "harness/os/posix.hpp"

namespace clrig {

enum class Lockers : bool { one, many };

// Holds the lock for as long as it is open. None if that cannot be had now, and then errno is EWOULDBLOCK if
// the lock is another's. The file is made if need be.
Descriptor try_lock(const fs::path& file, Lockers lockers = Lockers::one);

// Locks an open file or folder until it is closed. On failure errno is EWOULDBLOCK if another holds the lock.
bool try_lock(const Descriptor& file, Lockers lockers = Lockers::one);
// Waits for the exclusive lock. `name` is for the error message.
void lock_exclusively(const Descriptor& file, const fs::path& name);

}  // namespace clrig
