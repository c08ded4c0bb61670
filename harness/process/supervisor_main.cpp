// The supervisor: the parent of everything that clrig starts. It is a subreaper in its own session, so
// orphans come to it and signals to clrig's process group do not. When its socket to clrig closes, however
// that happens, it kills all its descendants, undoes what clrig changed and removes its scratch folder.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>

#include "harness/os/lock_file.hpp"
#include "harness/os/procfs.hpp"
#include "harness/os/stop_detector.hpp"
#include "harness/process/spawn.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {
namespace {

using Harness = Channel<SupervisorOrder, SupervisorReport>;

// For an undo, and before it for processes that are slow to die.
constexpr std::chrono::seconds undo_patience(20);

// Sweeps until no child is left, since a descendant may fork between a look and a kill.
void kill_descendants(Time deadline = Time::max()) {
  using std::chrono::milliseconds;
  for (milliseconds pause(1); Clock::now() < deadline; pause = std::min(2 * pause, milliseconds(100))) {
    int reaped = 0;
    while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0 && errno == ECHILD) return;
    for (const int pid : descendants_of(::getpid())) ::kill(pid, SIGKILL);
    std::this_thread::sleep_for(pause);
  }
}

bool succeeds(const Spawn& command) try {
  const int pid = spawn(command);
  for (const Time deadline = Clock::now() + undo_patience; Clock::now() < deadline;) {
    if (int status = 0; ::waitpid(pid, &status, WNOHANG) == pid) return status == 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
} catch (const std::exception&) {
  return false;
}

class SupervisorProcess {
 public:
  explicit SupervisorProcess(Harness& harness) : harness_(&harness) {}

  // Until clrig has gone, or the supervisor is asked to end.
  void serve(const Descriptor& signals) {
    while (harness_->is_open()) {
      std::array<pollfd, 2> watched{{{harness_->descriptor(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), -1);
      for (signalfd_siginfo signal{}; ::read(signals.get(), &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo != SIGCHLD) return;
      }
      reap();
      while (const auto order = harness_->poll())
        std::visit([this](const auto& held) { obey(held); }, *order);
    }
  }

  void clean_up() {
    if (!undos_.empty()) kill_descendants(Clock::now() + undo_patience);
    for (const Undo& undo : undos_) {
      if (!succeeds(undo.command)) harness_->send(Refused{undo.complaint});
    }
    kill_descendants();
  }

 private:
  void obey(const Lock& order) {
    Descriptor file = try_lock(order.path);
    const bool held = static_cast<bool>(file);
    if (held) locks_.push_back(std::move(file));
    harness_->send(Locked{held});
  }

  void obey(const Undo& order) { undos_.insert(undos_.begin(), order); }

  void obey(const Spawn& order) try {
    const int pid = spawn(order);
    children_.insert(pid);
    harness_->send(Spawned{pid});
  } catch (const std::exception& error) {
    harness_->send(Refused{error.what()});
  }

  void obey(const Kill& order) const {
    if (children_.contains(order.pid)) ::kill(order.pid, order.signal);
  }

  void obey(const ReportStops& /*order*/) {
    reap();
    const bool was_stopped = detector_.was_stopped();
    harness_->send(Stops{std::exchange(child_stopped_, false) || was_stopped});
  }

  void reap() {
    int status = 0;
    for (int pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
        child_stopped_ = child_stopped_ || children_.contains(pid);
      } else if (children_.erase(pid) > 0) {
        harness_->send(Exited{pid, status});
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

Descriptor catch_signals() {
  sigset_t caught{};
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) ::sigaddset(&caught, signal);
  ::sigprocmask(SIG_BLOCK, &caught, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  Descriptor signals(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals) throw_errno("cannot catch signals");
  return signals;
}

fs::path make_scratch(const fs::path& parent) {
  std::string path = parent / "clrig-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw_errno("cannot make a scratch folder in " + parent.string());
  return path;
}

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

int keep(const fs::path& scratch_parent) {
  Harness harness{Descriptor(STDIN_FILENO)};
  SupervisorProcess supervisor(harness);
  fs::path scratch;
  int status = 0;
  try {
    const Descriptor signals = catch_signals();
    if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw_errno("cannot become a subreaper");
    scratch = make_scratch(scratch_parent);
    harness.send(Opened{scratch});
    supervisor.serve(signals);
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
  return argc == 2 ? clrig::keep(argv[1]) : 2;
} catch (const std::exception&) {
  return 1;
}
