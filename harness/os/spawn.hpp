// Starts child processes, waits for them and kills them.
#pragma once

#include <array>
#include <cstdint>

#include "harness/os/environment.hpp"
#include "harness/os/service.hpp"
#include "harness/os/users.hpp"
#include "harness/util/clock.hpp"

namespace clrig::os {

enum class ProcessGroup : std::uint8_t { inherit, new_group, new_session };
// `reset` unblocks every signal, and also restores the default action of those that are ignored.
enum class Signals : std::uint8_t { inherit, unblock, reset };

// By default the child inherits everything.
struct SpawnRequest {
  // The first is the program's path, or with `search_path` a name to look for on the parent's PATH.
  std::vector<std::string> arguments;
  bool search_path = false;
  Environment environment = own_environment();
  // Descriptors for standard input, output and error; -1 inherits the parent's.
  std::array<int, 3> streams{-1, -1, -1};
  bool close_other_descriptors = false;
  ProcessGroup group = ProcessGroup::inherit;
  Signals signals = Signals::inherit;
  // Gives a new session a controlling pseudo-terminal, which replaces its standard input.
  bool terminal = false;
  std::optional<User> user;
  std::optional<std::string> folder;
  // For a service that starts a child. It is Windows only; `signals`, `terminal` and `user` are Linux only.
  std::optional<ServiceLogon> service;
  // On Windows this puts the child in a Job Object, so that its descendants die too.
  bool dies_with_parent = false;
  // Saves copying the page tables of a large parent, whose memory then counts in the child's peak resident
  // set. Ignored with `user`.
  bool use_vfork = false;
};

// Returns the child's id once its program is running. Throws std::system_error.
int spawn(const SpawnRequest& request);

// Reaps the child and returns its wait status. Absent if it is still running at the deadline.
std::optional<int> wait_for_exit(int pid, Time deadline = Time::max());

// Decodes the wait status of a process that has ended: the signal that killed it, or else its exit status.
std::optional<int> signal_in(int wait_status);
int exit_status_in(int wait_status);

struct ChildEvent {
  int pid = 0;
  // Absent if the child was only stopped or continued.
  std::optional<int> wait_status;
};
// The next change of state of one child, or with -1 of any. Never blocks.
std::optional<ChildEvent> next_child_event(int pid = -1);

// Blocks SIGCHLD and `stop_signals` for the rest of the process's life, and receives them in wait().
class ChildWaiter {
 public:
  explicit ChildWaiter(std::initializer_list<int> stop_signals = {});
  // Returns when a child changes state, a descriptor is readable or the time is up. False for a stop signal.
  [[nodiscard]] bool wait(std::array<int, 2> descriptors, std::optional<Seconds> timeout = {}) const;

 private:
  Descriptor signals_;
};

// Undoes an inherited SIG_IGN for SIGCHLD, under which the kernel discards children's exit statuses. On
// Windows, keeps children from waiting on a dialog when they crash.
void keep_exit_statuses();
// Makes this process the parent of its orphaned descendants. False, with errno set, if it cannot.
bool become_subreaper();
// A negative `pid` names a process group.
void send_signal(int pid, int signal);
// For a subreaper: kills and reaps until it has no child left, or the deadline passes.
void kill_descendants(Time deadline = Time::max());

}  // namespace clrig::os
