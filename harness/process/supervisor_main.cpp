// The supervisor: the parent of everything that clrig starts. It is a subreaper in its own session, so
// orphans come to it and signals to clrig's process group do not. When its socket to clrig closes, however
// that happens, it kills all its descendants, undoes what clrig changed and removes its scratch folder.
#include <set>
#include <thread>
#include <utility>

#include "harness/os/files.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/os/signals.hpp"
#include "harness/os/spawn.hpp"
#include "harness/os/stop_detector.hpp"
#include "harness/process/parent.hpp"

namespace clrig {
namespace {

// How long an undo command may take, and how long to wait before it for processes that are slow to die.
constexpr std::chrono::seconds undo_timeout(20);

bool succeeds(const Spawn& command) try {
  const int pid = start_child(command);
  return os::wait_for_exit(pid, Clock::now() + undo_timeout) == 0;
} catch (const std::exception&) {
  return false;
}

class SupervisorProcess {
 public:
  explicit SupervisorProcess(HarnessChannel& harness) : harness_(&harness) {}

  // Handles orders until clrig has gone, or a signal asks the supervisor to end.
  void serve(const os::ChildWaiter& waiter) {
    while (harness_->is_open() && !is_ending_ && waiter.wait({harness_->descriptor(), -1})) {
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

  void handle(const StartService& order) const try {
    os::start_service(order.arguments);
  } catch (const std::exception& error) {
    harness_->send(Refused{error.what()});
  }

  void handle(const End& /*order*/) { is_ending_ = true; }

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

  HarnessChannel* harness_;
  StopDetector detector_;
  bool child_stopped_ = false;
  bool is_ending_ = false;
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
  HarnessChannel harness(standard_input());
  SupervisorProcess supervisor(harness);
  fs::path scratch;
  int status = 0;
  try {
    const os::ChildWaiter waiter({hangup_signal, SIGINT, SIGTERM});
    os::keep_exit_statuses();
    if (!os::become_subreaper()) throw_errno("cannot become a subreaper");
    scratch = make_scratch_folder(scratch_parent);
    harness.send(Opened{scratch.string()});
    supervisor.serve(waiter);
  } catch (const std::exception& error) {
    harness.send(Refused{error.what()});
    status = 1;
  }
  supervisor.clean_up();
  if (scratch.empty()) return status;
  remove_scratch(scratch);
  // On Windows, a clrig that was killed keeps its files for a moment after its socket has closed.
  std::error_code ignored;
  for (int tries = 0; tries < 50 && !harness.is_open() && fs::exists(scratch, ignored); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    remove_scratch(scratch);
  }
  return status;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return argc == 2 ? clrig::supervise(clrig::arguments_of(argc, argv)[1]) : 2;
} catch (const std::exception&) {
  return 1;
}
