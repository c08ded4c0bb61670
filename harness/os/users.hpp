// The host's user accounts, and which files they may reach. On Windows, where no process is root or becomes a
// User, there are only is_root(), own_user_name() and change_owner().
#pragma once

#include <optional>
#include <string>

#include "harness/os/system.hpp"

namespace clrig {

// Id 0 stands for root without capabilities, so that file permissions apply to it.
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

struct Account {
  std::string name;
  std::string home;
};

bool is_root();
std::string own_user_name();
unsigned real_user_id();
unsigned effective_user_id();
std::optional<Account> account_of(unsigned id);
std::optional<unsigned> owner_of(const fs::path& path);
// The user that root should test as, to behave like an ordinary login: the caller of sudo, or else "nobody"
// in the groups that give access to GPUs.
User ordinary_user();
// An id that belongs to no account and is in no group, like the users that systemd and Kubernetes make up.
User unregistered_user();

// Both return the number if the id has no name.
std::string user_name(unsigned id);
std::string group_name(unsigned id);

// The first folder or file on the way to `path` whose mode keeps the user out. Access lists are not read.
std::optional<fs::path> obstacle_for(const User& user, const fs::path& path);

// Makes the user the file's owner.
void change_owner(const User& user, const fs::path& path);

}  // namespace clrig
