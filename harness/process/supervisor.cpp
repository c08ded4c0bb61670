#include "harness/process/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "harness/os/argv.hpp"
#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

int spawn_supervisor(const Descriptor& socket, const fs::path& scratch_parent) {
  const fs::path program = own_file("libexec/clrig/clrig-supervisor");
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, socket.get(), STDIN_FILENO);
  // Nothing of the caller's stays open, or a supervisor with an unkillable child would hold up a CI job.
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  int pid = 0;
  const int error = ::posix_spawn(&pid, program.c_str(), &actions, &attributes,
                                  Argv({program, scratch_parent}).get(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
  return pid;
}

}  // namespace

fs::path temporary_folder() {
  return fs::absolute(environment_variable("TMPDIR").value_or("/tmp"));
}

Supervisor::Supervisor(const fs::path& scratch_parent) {
  // Close-on-exec matters: one leaked copy of our end would keep the supervisor from seeing us go.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot make a socket");
  channel_ = Channel<SupervisorReport, SupervisorOrder>(Descriptor(ends[0]));
  pid_ = spawn_supervisor(Descriptor(ends[1]), scratch_parent);

  const auto first = channel_.receive();
  if (const auto* opened = first ? std::get_if<Opened>(&*first) : nullptr) {
    scratch_ = opened->scratch;
    return;
  }
  ::waitpid(pid_, nullptr, 0);
  throw_if_interrupted();
  throw std::runtime_error(first ? std::get<Refused>(*first).message : "the keeper process ended at once");
}

Supervisor::~Supervisor() {
  // It finishes by itself. This wait spares the caller a sight of dying processes, and outlasts an interrupt.
  const auto wait = [](std::vector<pollfd>& watched, Time /*deadline*/) {
    ::poll(watched.data(), watched.size(), 50);
  };
  try {
    for (const auto& complaint : wait_for_end(Seconds(0.5), wait))
      fmt::print(stderr, "clrig: {}\n", printable(complaint));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
}

bool Supervisor::dismiss(Seconds patience) {
  const auto complaints = wait_for_end(patience, wait_for_events);
  if (!complaints.empty()) throw std::runtime_error(join(complaints, "; "));
  return !channel_.is_open();
}

std::vector<std::string> Supervisor::wait_for_end(Seconds patience,
                                                  void (*wait)(std::vector<pollfd>&, Time)) {
  ::shutdown(channel_.descriptor(), SHUT_WR);
  std::vector<std::string> complaints;
  const Time deadline = Clock::now() + ticks(has_undos_ ? std::max(patience, Seconds(60)) : patience);
  while (channel_.is_open() && Clock::now() < deadline) {
    std::vector<pollfd> watched{{channel_.descriptor(), POLLIN, 0}};
    wait(watched, deadline);
    while (const auto report = channel_.poll()) {
      if (const auto* refused = std::get_if<Refused>(&*report)) complaints.push_back(refused->message);
    }
  }
  has_undos_ = false;
  if (!channel_.is_open() && pid_ != 0) ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  return complaints;
}

}  // namespace clrig
