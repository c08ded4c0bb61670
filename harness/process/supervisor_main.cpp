// The supervisor: the parent of everything that clrig starts. It is a subreaper in its own session, so
// orphans come to it and signals to clrig's process group do not. When its socket to clrig closes, however
// that happens, it kills all its descendants, undoes what clrig changed and removes its scratch folder.
#include <fcntl.h>

#include <csignal>
#include <set>
#include <utility>

#include "harness/os/files.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/os/spawn.hpp"
#include "harness/os/stop_detector.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {
namespace {

using Harness = Channel<SupervisorOrder, SupervisorReport>;

// How long an undo command may take, and how long to wait before it for processes that are slow to die.
constexpr std::chrono::seconds undo_timeout(20);

// The child has a session of its own and default signals, whatever clrig's caller blocked or ignored.
int start_child(const Spawn& order) {
  const Descriptor input = open_file("/dev/null", O_RDONLY);
  // Open for reading too, so that writing never raises SIGPIPE.
  const Descriptor output = open_file(order.output, O_RDWR);
  return os::spawn({.arguments = order.arguments,
                    .search_path = true,
                    .environment = from_entries(order.environment),
                    .streams = {input.get(), output.get(), output.get()},
                    .group = os::ProcessGroup::new_session,
                    .signals = os::Signals::reset,
                    .terminal = order.spawn_options.terminal,
                    .user = order.spawn_options.user,
                    .folder = order.spawn_options.folder,
                    .dies_with_parent = true});
}

bool succeeds(const Spawn& command) try {
  const int pid = start_child(command);
  return os::wait_for_exit(pid, Clock::now() + undo_timeout) == 0;
} catch (const std::exception&) {
  return false;
}

class SupervisorProcess {
 public:
  explicit SupervisorProcess(Harness& harness) : harness_(&harness) {}

  // Handles orders until clrig has gone, or a signal asks the supervisor to end.
  void serve(const os::ChildWaiter& waiter) {
    while (harness_->is_open() && waiter.wait({harness_->descriptor(), -1})) {
      reap();
      while (const auto order = harness_->poll())
        std::visit([this](const auto& held) { handle(held); }, *order);
    }
  }

  void clean_up() {
    if (!undos_.empty()) os::kill_descendants(Clock::now() + undo_timeout);
    for (const Undo& undo : undos_) {
      if (!succeeds(undo.command)) harness_->send(Refused{undo.error_message});
    }
    os::kill_descendants();
  }

 private:
  void handle(const Lock& order) {
    Descriptor file = try_lock(order.path);
    const bool held = static_cast<bool>(file);
    if (held) locks_.push_back(std::move(file));
    harness_->send(Locked{held});
  }

  void handle(const Undo& order) { undos_.insert(undos_.begin(), order); }

  void handle(const Spawn& order) try {
    const int pid = start_child(order);
    children_.insert(pid);
    harness_->send(Spawned{pid});
  } catch (const std::exception& error) {
    harness_->send(Refused{error.what()});
  }

  void handle(const Kill& order) const {
    if (children_.contains(order.pid)) os::send_signal(order.pid, order.signal);
  }

  void handle(const ReportStops& /*order*/) {
    reap();
    const bool was_stopped = detector_.was_stopped();
    harness_->send(Stops{std::exchange(child_stopped_, false) || was_stopped});
  }

  void reap() {
    while (const auto event = os::next_child_event()) {
      if (!event->wait_status) {
        child_stopped_ = child_stopped_ || children_.contains(event->pid);
      } else if (children_.erase(event->pid) > 0) {
        harness_->send(Exited{event->pid, *event->wait_status});
      }
    }
  }

  Harness* harness_;
  StopDetector detector_;
  bool child_stopped_ = false;
  std::set<int> children_;
  std::vector<Undo> undos_;
  std::vector<Descriptor> locks_;
};

// A scenario may have made folders read-only.
void remove_scratch(const fs::path& scratch) {
  std::error_code error;
  fs::remove_all(scratch, error);
  if (!error) return;
  for (fs::recursive_directory_iterator entry(scratch, error), end; !error && entry != end;
       entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(error)))
      fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add | fs::perm_options::nofollow,
                      error);
  }
  fs::remove_all(scratch, error);
}

int supervise(const fs::path& scratch_parent) {
  Harness harness{Descriptor(STDIN_FILENO)};
  SupervisorProcess supervisor(harness);
  fs::path scratch;
  int status = 0;
  try {
    const os::ChildWaiter waiter({SIGHUP, SIGINT, SIGTERM});
    os::keep_exit_statuses();
    if (!os::become_subreaper()) throw_errno("cannot become a subreaper");
    scratch = make_scratch_folder(scratch_parent);
    harness.send(Opened{scratch});
    supervisor.serve(waiter);
  } catch (const std::exception& error) {
    harness.send(Refused{error.what()});
    status = 1;
  }
  supervisor.clean_up();
  if (!scratch.empty()) remove_scratch(scratch);
  return status;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return argc == 2 ? clrig::supervise(argv[1]) : 2;
} catch (const std::exception&) {
  return 1;
}
