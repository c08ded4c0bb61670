// Calls that shared code makes only for what Windows reports as unsupported before it gets that far.
#include <stdexcept>

#include "harness/os/processes.hpp"
#include "harness/os/users.hpp"
#include "harness/os/write_limits.hpp"

namespace clrig {
namespace {

[[noreturn]] void throw_needs_linux(const std::string& what) {
  throw std::logic_error(what + " needs Linux");
}

}  // namespace

std::vector<int> descendants_of(int /*pid*/) {
  throw_needs_linux("running a user's program");
}

std::optional<Seconds> family_cpu_time_of(int /*pid*/) {
  throw_needs_linux("running a user's program");
}

void change_owner(const User& /*user*/, const fs::path& /*path*/) {
  throw_needs_linux("becoming another user");
}

void limit_writes_to(const std::vector<fs::path>& /*folders*/) {
  throw_needs_linux("replaying a trace");
}

}  // namespace clrig
