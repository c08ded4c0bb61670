// Advisory file locks, which the clrig processes of all users on a host share.
#pragma once

#include "harness/os/system.hpp"

namespace clrig {

enum class Lockers : bool { one, many };

// Locks the file, making it if needed, until the descriptor is closed. On failure the descriptor is empty,
// and errno is EWOULDBLOCK if another process holds the lock.
Descriptor try_lock(const fs::path& file, Lockers lockers = Lockers::one);

// The same for a folder that exists.
Descriptor try_lock_folder(const fs::path& folder);

// Locks an open file until it is closed. On failure errno is EWOULDBLOCK if another holds the lock.
bool try_lock(const Descriptor& file, Lockers lockers = Lockers::one);
// Returns the file if it could be locked, and else as try_lock() does for a path.
Descriptor kept_if_locked(Descriptor file, Lockers lockers);
// Waits for the exclusive lock. `name` is for the error message.
void lock_exclusively(const Descriptor& file, const fs::path& name);

}  // namespace clrig
