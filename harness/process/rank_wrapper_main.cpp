// A rank wrapper stands between a launcher, such as mpiexec, and one worker. Only a parent learns how a
// process ended, and launchers mix their ranks' output, so the rank wrapper is that parent for clrig. The
// worker inherits everything that the launcher set up: variables, descriptors, process group and binding.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "harness/os/argv.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {
namespace {

using Harness = Channel<SupervisorOrder, SupervisorReport>;

// The order's variables are added to the launcher's.
int start(const Spawn& order, const sigset_t& mask) {
  for (const auto& variable : order.environment) {
    const auto equals = variable.find('=');
    ::setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, order.output.c_str(), O_RDWR, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  int pid = 0;
  const std::string& program = order.arguments.at(0);
  const int error =
      ::posix_spawn(&pid, program.c_str(), &actions, &attributes, Argv(order.arguments).get(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + program);
  return pid;
}

// Absent if clrig has gone.
std::optional<int> status_of(int pid, Harness& harness, const Descriptor& child_signals) {
  while (harness.is_open()) {
    for (int status = 0; ::waitpid(pid, &status, WNOHANG | WUNTRACED | WCONTINUED) == pid;) {
      if (!WIFSTOPPED(status) && !WIFCONTINUED(status)) return status;
      harness.send(Stops{true});
    }
    std::array<pollfd, 2> watched{{{harness.descriptor(), POLLIN, 0}, {child_signals.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    for (signalfd_siginfo signal{}; ::read(child_signals.get(), &signal, sizeof signal) > 0;) {
    }
    while (const auto order = harness.poll()) ::kill(pid, std::get<Kill>(*order).signal);
  }
  return std::nullopt;
}

int serve(const fs::path& socket) {
  Harness harness(connect_to(socket));
  const auto order = harness.receive();
  if (!order) return EXIT_FAILURE;

  sigset_t caught{};
  sigset_t inherited{};
  ::sigaddset(&caught, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &caught, &inherited);
  std::signal(SIGCHLD, SIG_DFL);
  const Descriptor child_signals(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!child_signals) throw_errno("cannot catch signals");

  const int pid = start(std::get<Spawn>(*order), inherited);
  harness.send(Spawned{pid});
  const auto status = status_of(pid, harness, child_signals);
  if (status) harness.send(Exited{pid, *status});
  if (status == 0) return EXIT_SUCCESS;
  // The launcher would answer a failure by killing the other ranks, and hide which one failed first.
  while (harness.receive()) {
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return argc == 2 ? clrig::serve(argv[1]) : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
