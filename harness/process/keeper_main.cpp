// The keeper: the parent of everything that clrig starts. It is a subreaper in its own session, so orphans
// come to it and signals to clrig's process group do not. When its socket to clrig closes, however that
// happens, it kills all its descendants, undoes what clrig changed and removes its scratch folder.
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <set>
#include <thread>

#include "harness/process/argv.hpp"
#include "harness/process/procfs.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/keeper_messages.hpp"

namespace clrig {
namespace {

using Harness = Channel<KeeperOrder, KeeperReport>;

// For an undo, and before it for processes that are slow to die.
constexpr std::chrono::seconds undo_patience(20);

// In the child. It starts as a login would start it, whatever signals clrig's caller blocked or ignored.
[[noreturn]] void become(const Spawn& order, const Descriptor& output, const Descriptor& errors) {
  ::setsid();
  // In case the keeper itself is killed.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(output.get(), STDOUT_FILENO);
  ::dup2(output.get(), STDERR_FILENO);
  ::execvpe(order.arguments.at(0).c_str(), Argv(order.arguments).get(), Argv(order.environment).get());
  const int error = errno;
  std::_Exit(::write(errors.get(), &error, sizeof error) < 0 ? 126 : 127);
}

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
    throw_errno("cannot run " + order.arguments.at(0));
  }
  return pid;
}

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

class Keeper {
 public:
  explicit Keeper(Harness& harness) : harness_(&harness) {}

  // Until clrig has gone, or the keeper is asked to end.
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
    // Its folder is anyone's to write in, so links are not followed, and nothing is written.
    const Descriptor& file = locks_.emplace_back(
        ::open(order.path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644));
    harness_->send(Locked{::flock(file.get(), LOCK_EX | LOCK_NB) == 0});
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

  void reap() {
    int status = 0;
    for (int pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (children_.erase(pid) > 0) harness_->send(Exited{pid, status});
    }
  }

  Harness* harness_;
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

fs::path make_scratch() {
  const fs::path parent = fs::absolute(environment_variable("TMPDIR").value_or("/tmp"));
  std::string path = parent / "clrig-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw_errno("cannot make a scratch folder in " + parent.string());
  return path;
}

int keep() {
  Harness harness{Descriptor(STDIN_FILENO)};
  Keeper keeper(harness);
  fs::path scratch;
  int status = 0;
  try {
    const Descriptor signals = catch_signals();
    if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw_errno("cannot become a subreaper");
    scratch = make_scratch();
    harness.send(Opened{scratch});
    keeper.serve(signals);
  } catch (const std::exception& error) {
    harness.send(Refused{error.what()});
    status = 1;
  }
  keeper.clean_up();
  std::error_code ignored;
  if (!scratch.empty()) fs::remove_all(scratch, ignored);
  return status;
}

}  // namespace
}  // namespace clrig

int main() try { return clrig::keep(); } catch (const std::exception&) {
  return 1;
}
