#include "harness/os/write_limits.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/os/system.hpp"

namespace clrig {

void limit_writes_to(const std::vector<fs::path>& folders) {
  const long version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  // Version 1 forbids all renaming between folders, which kernel caches need.
  if (version < 2) return;
  // LANDLOCK_ACCESS_FS_REMOVE_DIR to LANDLOCK_ACCESS_FS_REFER, and from version 3
  // LANDLOCK_ACCESS_FS_TRUNCATE.
  const std::uint64_t changes = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? 0x7ff0U : 0x3ff0U);
  const landlock_ruleset_attr handled{.handled_access_fs = changes};
  const Descriptor rules(
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules) throw_errno("cannot make a Landlock ruleset");
  for (const fs::path& folder : folders) {
    const Descriptor opened(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    const landlock_path_beneath_attr rule{.allowed_access = changes, .parent_fd = opened.get()};
    if (opened && ::syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
      throw_errno("cannot allow writing in " + folder.string());
  }
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0)
    throw_errno("cannot limit where this process writes");
}

}  // namespace clrig
