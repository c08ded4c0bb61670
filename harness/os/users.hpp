// The host's users, and what they may reach.
#pragma once

#include <optional>
#include <string>

#include "harness/os/posix.hpp"

namespace clrig {

// User 0 stands for root without its powers, so that permissions bind it.
struct User {
  unsigned id = 0;
  unsigned group = 0;
  std::vector<unsigned> other_groups;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("group", self.group);
    field("other_groups", self.other_groups);
  }
};

unsigned effective_user_id();
// For a root that wants to see what a person sees: the caller of sudo, or else "nobody" in the groups that
// give a login its GPUs.
User ordinary_user();
// An id that belongs to no account and is in no group, like the users that systemd and Kubernetes make up.
User unregistered_user();

// The number, if it has no name.
std::string user_name(unsigned id);
std::string group_name(unsigned id);

// The first folder or file on the way to `path` whose mode keeps the user out. Access lists are not read.
std::optional<fs::path> obstacle_for(const User& user, const fs::path& path);

// Makes the user its owner.
void give_to(const User& user, const fs::path& path);

}  // namespace clrig
