#include "benchmarks/workloads/command/child.hpp"

#include <CL/cl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/os/argv.hpp"
#include "harness/util/words.hpp"

namespace clrig::command {
namespace {

// Readable when a child has ended.
const Descriptor& child_signals() {
  static const Descriptor signals = [] {
    sigset_t caught{};
    ::sigaddset(&caught, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &caught, nullptr);
    Descriptor made(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!made) throw_errno("cannot catch signals");
    return made;
  }();
  return signals;
}

std::vector<int> all_processes() {
  std::vector<int> pids;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    if (const auto pid = parse_number<int>(entry->path().filename().string())) pids.push_back(*pid);
  }
  return pids;
}

bool has_child(idtype_t kind, int pid) {
  siginfo_t unused{};
  return ::waitid(kind, static_cast<id_t>(pid), &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The worker is a subreaper, so those that left the program's group are its children by now, or will be once
// their parents have gone.
void end_orphans() {
  for (bool ended_one = true; ended_one && has_child(P_ALL, 0);) {
    ended_one = false;
    for (const int pid : all_processes()) {
      if (has_child(P_PID, pid) && ::kill(pid, SIGKILL) == 0) ended_one = ::waitpid(pid, nullptr, 0) == pid;
    }
  }
}

// The end to read, and the end to write.
std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// The worker has one thread, so anything may be done here.
[[noreturn]] void become(const Invocation& invocation, const std::array<int, 3>& streams,
                         const Descriptor& errors) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  for (std::size_t i = 0; i < streams.size(); ++i) ::dup2(streams.at(i), static_cast<int>(i));
  for (const auto& [name, value] : invocation.variables) {
    if (value) {
      ::setenv(name.c_str(), value->c_str(), 1);
    } else {
      ::unsetenv(name.c_str());
    }
  }
  // Not execvp, which would give a file that is no program to a shell.
  if (::chdir(invocation.folder.c_str()) == 0)
    ::execv(invocation.arguments.at(0).c_str(), Argv(invocation.arguments).get());
  const int error = errno;
  std::_Exit(::write(errors.get(), &error, sizeof error) < 0 ? 126 : 127);
}

}  // namespace

std::string Ending::words() const {
  return signal ? "was killed by " + signal_name(*signal)
                : fmt::format("exited with status {}", status.value_or(0));
}

Child::Child(const Invocation& invocation, Reader reader) : reader_(std::move(reader)) {
  child_signals();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Descriptor input = open_file(invocation.input, O_RDONLY);
  std::array<Descriptor, 2> writers;
  for (std::size_t i = 0; i < pipes_.size(); ++i) {
    std::tie(pipes_.at(i), writers.at(i)) = make_pipe();
    ::fcntl(pipes_.at(i).get(), F_SETFL, O_NONBLOCK);
  }
  auto [complaint, errors] = make_pipe();
  const int pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) become(invocation, {input.get(), writers[0].get(), writers[1].get()}, errors);
  errors = Descriptor();
  if (int error = 0; ::read(complaint.get(), &error, sizeof error) > 0) {
    ::waitpid(pid, nullptr, 0);
    if (error == ENOEXEC)
      throw std::runtime_error(invocation.arguments[0] + " is no program; a script needs a #! line");
    errno = error;
    throw_errno(fmt::format("cannot run {} in {}", invocation.arguments[0], invocation.folder.string()));
  }
  pid_ = pid;
}

Child::~Child() {
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
}

bool Child::pass_on(OutputStream stream) {
  Descriptor& pipe = pipes_.at(static_cast<std::size_t>(stream));
  std::array<char, 65536> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): read fills it
  const auto count = pipe ? ::read(pipe.get(), chunk.data(), chunk.size()) : -1;
  if (count == 0) pipe = Descriptor();
  if (count > 0) reader_(stream, {chunk.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

std::optional<Ending> Child::attend(Seconds longest) {
  std::array<pollfd, 3> watched{
      {{pipes_[0].get(), POLLIN, 0}, {pipes_[1].get(), POLLIN, 0}, {child_signals().get(), POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), static_cast<int>(longest.count() * 1000));
  for (signalfd_siginfo signal{}; ::read(child_signals().get(), &signal, sizeof signal) > 0;) {
  }
  pass_on(OutputStream::out);
  pass_on(OutputStream::error);
  siginfo_t stopped{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &stopped, WSTOPPED | WCONTINUED | WNOHANG);
  was_stopped_ = was_stopped_ || stopped.si_pid == pid_;
  // Left unreaped, so that its id still names its group.
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
  return ended.si_pid == pid_ ? std::optional(reap()) : std::nullopt;
}

Ending Child::reap() {
  Ending ending{.when = Clock::now()};
  ::kill(-pid_, SIGKILL);
  int status = 0;
  rusage usage{};
  ::wait4(std::exchange(pid_, 0), &status, 0, &usage);
  if (WIFSIGNALED(status)) ending.signal = WTERMSIG(status);
  if (WIFEXITED(status)) ending.status = WEXITSTATUS(status);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): glibc's own layout
  ending.peak_memory_mib = static_cast<double>(usage.ru_maxrss) / 1024;
  end_orphans();
  // What the pipes hold, which is 1 MiB at most.
  for (const OutputStream stream : {OutputStream::out, OutputStream::error}) {
    for (int chunks = 0; chunks < 16 && pass_on(stream);) ++chunks;
  }
  return ending;
}

bool Child::has_mapped(const fs::path& file) const {
  std::error_code error;
  const std::string name = fs::canonical(file, error).string() + '\n';
  return std::ranges::any_of(all_processes(), [&](int pid) {
    return ::getpgid(pid) == pid_ &&
           read_file(fmt::format("/proc/{}/maps", pid)).value_or("").find(name) != std::string::npos;
  });
}

bool lacks_platforms() {
  const int pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) {
    ::unsetenv("OPENCL_LAYERS");
    cl_uint count = 0;
    clGetPlatformIDs(0, nullptr, &count);
    std::_Exit(count == 0 ? 1 : 0);
  }
  int status = 0;
  ::waitpid(pid, &status, 0);
  return WIFEXITED(status) && WEXITSTATUS(status) == 1;
}

}  // namespace clrig::command
