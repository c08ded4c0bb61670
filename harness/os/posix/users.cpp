#include "harness/os/users.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr unsigned nobody = 65534;
// Just below the range in which systemd makes users up.
constexpr unsigned first_unregistered_id = 61000;

std::vector<unsigned> groups_of(const passwd& account) {
  int count = NGROUPS_MAX;
  std::vector<unsigned> groups(NGROUPS_MAX);
  ::getgrouplist(account.pw_name, account.pw_gid, groups.data(), &count);
  groups.resize(static_cast<std::size_t>(std::min(count, NGROUPS_MAX)));
  std::erase(groups, account.pw_gid);
  return groups;
}

bool mode_allows(const User& user, const fs::path& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return true;
  const bool in_group = file.st_gid == user.group || contains(user.other_groups, file.st_gid);
  const mode_t others = S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH;
  if (file.st_uid == user.id) return (file.st_mode & (others << 6U)) != 0;
  return (file.st_mode & (in_group ? others << 3U : others)) != 0;
}

}  // namespace

bool is_root() {
  return effective_user_id() == 0;
}

std::string own_user_name() {
  return user_name(effective_user_id());
}

unsigned real_user_id() {
  return ::getuid();
}

unsigned effective_user_id() {
  return ::geteuid();
}

std::optional<Account> account_of(unsigned id) {
  const passwd* found = ::getpwuid(id);
  return found != nullptr ? std::optional(Account{found->pw_name, found->pw_dir}) : std::nullopt;
}

std::optional<unsigned> owner_of(const fs::path& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 ? std::optional(file.st_uid) : std::nullopt;
}

User ordinary_user() {
  const auto caller = parse_number<unsigned>(environment_variable("SUDO_UID").value_or(""));
  if (const passwd* account = caller > 0U ? ::getpwuid(caller.value_or(0)) : nullptr)
    return {account->pw_uid, account->pw_gid, groups_of(*account)};
  User user{nobody, nobody};
  for (const char* name : {"video", "render"}) {
    if (const group* found = ::getgrnam(name)) user.other_groups.push_back(found->gr_gid);
  }
  return user;
}

User unregistered_user() {
  unsigned id = first_unregistered_id;
  while (::getpwuid(id) != nullptr || ::getgrgid(id) != nullptr) --id;
  return {id, id};
}

std::string user_name(unsigned id) {
  return account_of(id).value_or(Account{std::to_string(id)}).name;
}

std::string group_name(unsigned id) {
  const group* found = ::getgrgid(id);
  return found != nullptr ? found->gr_name : std::to_string(id);
}

std::optional<fs::path> obstacle_for(const User& user, const fs::path& path) {
  std::error_code ignored;
  for (const fs::path& way : {path, fs::weakly_canonical(path, ignored)}) {
    fs::path reached;
    for (const auto& part : way) {
      reached /= part;
      if (!mode_allows(user, reached)) return reached;
    }
  }
  return std::nullopt;
}

void change_owner(const User& user, const fs::path& path) {
  if (user.id != ::geteuid() && ::lchown(path.c_str(), user.id, user.group) != 0)
    throw_errno("cannot give " + path.string() + " to user " + user_name(user.id));
}

}  // namespace clrig
