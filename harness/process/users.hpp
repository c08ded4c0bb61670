// The host's users, and what they may reach.
#pragma once

#include <optional>
#include <string>

#include "harness/os/posix.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {

// For a root that wants to see what a person sees: the caller of sudo, or else "nobody" in the groups that
// give a login its GPUs.
User ordinary_user();
// An id that belongs to no account and is in no group, like the users that systemd and Kubernetes make up.
User stranger();

// Whether this process may start others as that user.
bool can_become(const User& user);

// The number, if it has no name.
std::string user_name(unsigned id);
std::string group_name(unsigned id);

// The first folder or file on the way to `path` whose mode keeps the user out. Access lists are not read.
std::optional<fs::path> obstacle_for(const User& user, const fs::path& path);

// Makes the user its owner.
void give_to(const User& user, const fs::path& path);

}  // namespace clrig
