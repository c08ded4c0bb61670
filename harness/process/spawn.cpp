#include "harness/process/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "harness/os/argv.hpp"
#include "harness/os/posix.hpp"

namespace clrig {
namespace {

// These run in the child, and return false with errno set.

bool take_input(int file) {
  return file >= 0 && ::dup2(file, STDIN_FILENO) >= 0;
}

// The master end stays open in the process itself, so the terminal lasts as long as it does.
bool take_terminal() {
  const int master = ::posix_openpt(O_RDWR | O_NOCTTY);
  return master >= 0 && ::unlockpt(master) == 0 &&
         take_input(::open(::ptsname(master), O_RDWR | O_CLOEXEC)) &&
         ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0;
}

// Without the second step, root would get them all back from exec.
bool drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return ::syscall(SYS_capset, &header, none.data()) == 0 && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool change_user(const User& user) {
  if (user.id == 0) return drop_capabilities();
  return ::setgroups(user.other_groups.size(), user.other_groups.data()) == 0 && ::setgid(user.group) == 0 &&
         ::setuid(user.id) == 0;
}

bool settle_in(const SpawnOptions& place) {
  return (place.terminal ? take_terminal() : take_input(::open("/dev/null", O_RDONLY | O_CLOEXEC))) &&
         (!place.user || change_user(*place.user)) && (!place.folder || ::chdir(place.folder->c_str()) == 0);
}

[[noreturn]] void become(const Spawn& order, const Descriptor& output, const Descriptor& errors) {
  ::setsid();
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::dup2(output.get(), STDOUT_FILENO);
  ::dup2(output.get(), STDERR_FILENO);
  if (settle_in(order.spawn_options)) {
    // In case the supervisor itself is killed. A change of user would clear it.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execvpe(order.arguments.at(0).c_str(), Argv(order.arguments).get(), Argv(order.environment).get());
  }
  const int error = errno;
  std::_Exit(::write(errors.get(), &error, sizeof error) < 0 ? 126 : 127);
}

}  // namespace

int spawn(const Spawn& order) {
  // Open for reading too, so that writing never raises SIGPIPE.
  const Descriptor output = open_file(order.output, O_RDWR);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);

  const int pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) become(order, output, writer);
  writer = Descriptor();
  if (int error = 0; ::read(reader.get(), &error, sizeof error) > 0) {
    errno = error;
    const auto& user = order.spawn_options.user;
    throw_errno("cannot run " + order.arguments.at(0) + (user ? " as user " + std::to_string(user->id) : ""));
  }
  return pid;
}

}  // namespace clrig
