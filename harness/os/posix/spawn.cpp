#include "harness/os/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "harness/os/processes.hpp"

namespace clrig::os {
namespace {

constexpr int first_free_descriptor = STDERR_FILENO + 1;

// The null-terminated array that exec takes.
std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// The functions from here to exec_child() run in the child, and return false with errno set. They must not
// allocate or throw, since the parent may have other threads and may share its memory with the child.

// A parent that was started with a standard stream closed may have opened something else in its place.
int above_streams(int file) {
  return file >= 0 && file < first_free_descriptor ? ::fcntl(file, F_DUPFD_CLOEXEC, first_free_descriptor)
                                                   : file;
}

bool redirect_streams(std::array<int, 3> streams) {
  for (int& stream : streams) stream = above_streams(stream);
  for (int number = 0; const int stream : streams) {
    if (stream >= 0 && ::dup2(stream, number) < 0) return false;
    ++number;
  }
  return true;
}

// The master end stays open in the process itself, so the terminal lasts as long as it does.
bool open_terminal() {
  const int master = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (master < 0 || ::unlockpt(master) != 0) return false;
  const int slave = ::open(::ptsname(master), O_RDWR | O_CLOEXEC);
  return slave >= 0 && ::dup2(slave, STDIN_FILENO) >= 0 && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0;
}

// Without PR_SET_NO_NEW_PRIVS, root would get them all back from exec.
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

bool set_up_child(const SpawnRequest& request) {
  if (request.group == ProcessGroup::new_session) ::setsid();
  if (request.group == ProcessGroup::new_group) ::setpgid(0, 0);
  for (int signal = 1; signal < NSIG && request.signals == Signals::reset; ++signal)
    std::signal(signal, SIG_DFL);
  const sigset_t none{};
  if (request.signals != Signals::inherit) ::sigprocmask(SIG_SETMASK, &none, nullptr);
  return redirect_streams(request.streams) && (!request.terminal || open_terminal()) &&
         (!request.user || change_user(*request.user)) &&
         (!request.folder || ::chdir(request.folder->c_str()) == 0);
}

// If the program cannot be run, writes errno to the pipe `errors`.
[[noreturn]] void exec_child(const SpawnRequest& request, char* const* argv, char* const* envp, int errors) {
  errors = above_streams(errors);
  if (set_up_child(request)) {
    if (request.close_other_descriptors) {
      if (errors != first_free_descriptor) errors = ::dup3(errors, first_free_descriptor, O_CLOEXEC);
      ::closefrom(first_free_descriptor + 1);
    }
    // After the change of user, which would clear it.
    if (request.dies_with_parent) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Unlike execve, execvpe gives a file that is not a program to a shell.
    (request.search_path ? ::execvpe : ::execve)(request.arguments.front().c_str(), argv, envp);
  }
  const int error = errno;
  ::_exit(::write(errors, &error, sizeof error) < 0 ? 126 : 127);
}

// Not inlined, so that no variable of the caller's is live across vfork.
[[gnu::noinline]] int fork_and_exec(const SpawnRequest& request, char* const* argv, char* const* envp,
                                    int errors) {
  // posix_spawn cannot change user or set a parent-death signal.
  // NOLINTNEXTLINE(bugprone-unsafe-functions,cert-msc24-c,cert-msc33-c)
  const int pid = request.use_vfork && !request.user ? ::vfork() : ::fork();
  if (pid == 0) exec_child(request, argv, envp, errors);
  return pid;
}

}  // namespace

int spawn(const SpawnRequest& request) {
  const std::string& program = request.arguments.at(0);
  std::vector<std::string> arguments = request.arguments;
  std::vector<std::string> variables = to_entries(request.environment);
  auto [reader, writer] = make_pipe();
  const int pid =
      fork_and_exec(request, pointers_to(arguments).data(), pointers_to(variables).data(), writer.get());
  if (pid < 0) throw_errno("cannot start a process");
  writer = Descriptor();
  int error = 0;
  if (::read(reader.get(), &error, sizeof error) <= 0) return pid;
  wait_for_exit(pid);
  throw std::system_error(error, std::generic_category(),
                          "cannot run " + program +
                              (request.user ? " as user " + std::to_string(request.user->id) : "") +
                              (request.folder ? " in " + *request.folder : ""));
}

std::optional<int> wait_for_exit(int pid, Time deadline) {
  while (true) {
    int status = 0;
    const int ended = ::waitpid(pid, &status, deadline == Time::max() ? 0 : WNOHANG);
    if (ended == pid) return status;
    if ((ended < 0 && errno != EINTR) || Clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

std::optional<int> signal_in(int wait_status) {
  return WIFSIGNALED(wait_status) ? std::optional(WTERMSIG(wait_status)) : std::nullopt;
}

int exit_status_in(int wait_status) {
  return WEXITSTATUS(wait_status);
}

std::optional<ChildEvent> next_child_event(int pid) {
  int status = 0;
  const int child = ::waitpid(pid, &status, WNOHANG | WUNTRACED | WCONTINUED);
  if (child <= 0) return std::nullopt;
  return ChildEvent{child, WIFSTOPPED(status) || WIFCONTINUED(status) ? std::nullopt : std::optional(status)};
}

ChildWaiter::ChildWaiter(std::initializer_list<int> stop_signals) {
  sigset_t caught{};
  ::sigaddset(&caught, SIGCHLD);
  for (const int signal : stop_signals) ::sigaddset(&caught, signal);
  ::sigprocmask(SIG_BLOCK, &caught, nullptr);
  signals_ = Descriptor(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("cannot catch signals");
}

bool ChildWaiter::wait(std::array<int, 2> descriptors, std::optional<Seconds> timeout) const {
  std::array<pollfd, 3> watched{
      {{descriptors[0], POLLIN, 0}, {descriptors[1], POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), timeout ? static_cast<int>(timeout->count() * 1000) : -1);
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    if (signal.ssi_signo != SIGCHLD) return false;
  }
  return true;
}

void keep_exit_statuses() {
  std::signal(SIGCHLD, SIG_DFL);
}

bool become_subreaper() {
  return ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void send_signal(int pid, int signal) {
  ::kill(pid, signal);
}

// Repeats, since a descendant may fork between being listed and being killed.
void kill_descendants(Time deadline) {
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

}  // namespace clrig::os
