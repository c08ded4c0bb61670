#include "harness/process/keeper.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <thread>

#include "harness/process/argv.hpp"
#include "harness/process/interrupts.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/files.hpp"

namespace clrig {
namespace {

int spawn_keeper(const Descriptor& socket) {
  const fs::path program = own_file("libexec/clrig/clrig-keeper");
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, socket.get(), STDIN_FILENO);
  // Nothing of the caller's stays open, or a keeper with an unkillable child would hold up a CI job.
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  int pid = 0;
  const int error =
      ::posix_spawn(&pid, program.c_str(), &actions, &attributes, Argv({program}).get(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
  return pid;
}

}  // namespace

Keeper::Keeper() {
  // Close-on-exec matters: one leaked copy of our end would keep the keeper from seeing us go.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot make a socket");
  channel_ = Channel<KeeperReport, KeeperOrder>(Descriptor(ends[0]));
  pid_ = spawn_keeper(Descriptor(ends[1]));

  const auto first = channel_.receive();
  if (const auto* opened = first ? std::get_if<Opened>(&*first) : nullptr) {
    scratch_ = opened->scratch;
    return;
  }
  ::waitpid(pid_, nullptr, 0);
  throw_if_interrupted();
  throw std::runtime_error(first ? std::get<Refused>(*first).message : "the keeper process ended at once");
}

Keeper::~Keeper() {
  // It finishes by itself; this wait only spares the caller a sight of dying processes.
  channel_ = {};
  const Time deadline = Clock::now() + std::chrono::milliseconds(500);
  while (pid_ != 0 && ::waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool Keeper::dismiss(Seconds patience) {
  ::shutdown(channel_.descriptor(), SHUT_WR);
  std::vector<std::string> complaints;
  const Time deadline = Clock::now() + ticks(patience);
  while (channel_.is_open() && Clock::now() < deadline) {
    std::vector<pollfd> watched{{channel_.descriptor(), POLLIN, 0}};
    wait_for_events(watched, deadline);
    while (const auto report = channel_.poll()) {
      if (const auto* refused = std::get_if<Refused>(&*report)) complaints.push_back(refused->message);
    }
  }
  if (!complaints.empty()) throw std::runtime_error(join(complaints, "; "));
  if (channel_.is_open()) return false;
  if (pid_ != 0) ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  return true;
}

}  // namespace clrig
