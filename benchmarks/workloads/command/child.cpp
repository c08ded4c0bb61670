#include "benchmarks/workloads/command/child.hpp"

#include <CL/cl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "harness/os/processes.hpp"
#include "harness/os/signals.hpp"
#include "harness/os/spawn.hpp"
#include "harness/util/words.hpp"

namespace clrig::command {
namespace {

const os::ChildWaiter& child_waiter() {
  static const os::ChildWaiter waiter;
  return waiter;
}

bool has_child(idtype_t kind, int pid) {
  siginfo_t unused{};
  return ::waitid(kind, static_cast<id_t>(pid), &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The worker is a subreaper, so processes that left the program's group are its children by now, or will be
// once their parents have gone.
void kill_orphans() {
  for (bool ended_one = true; ended_one && has_child(P_ALL, 0);) {
    ended_one = false;
    for (const int pid : all_processes()) {
      if (has_child(P_PID, pid) && ::kill(pid, SIGKILL) == 0) ended_one = ::waitpid(pid, nullptr, 0) == pid;
    }
  }
}

Environment environment_of(const Invocation& invocation) {
  Environment environment = own_environment();
  for (const auto& [name, value] : invocation.variables) {
    environment.erase(name);
    if (value) environment.emplace(name, *value);
  }
  return environment;
}

}  // namespace

std::string ProgramExit::words() const {
  return signal ? "was killed by " + signal_name(*signal)
                : fmt::format("exited with status {}", status.value_or(0));
}

Child::Child(const Invocation& invocation, Reader reader) : reader_(std::move(reader)) {
  child_waiter();
  os::become_subreaper();
  const Descriptor input = open_file(invocation.input, O_RDONLY);
  std::array<Descriptor, 2> writers;
  for (std::size_t i = 0; i < pipes_.size(); ++i) {
    std::tie(pipes_.at(i), writers.at(i)) = make_pipe();
    ::fcntl(pipes_.at(i).get(), F_SETFL, O_NONBLOCK);
  }
  try {
    pid_ = os::spawn({.arguments = invocation.arguments,
                      .environment = environment_of(invocation),
                      .streams = {input.get(), writers[0].get(), writers[1].get()},
                      .group = os::ProcessGroup::new_group,
                      .signals = os::Signals::unblock,
                      .folder = invocation.folder.string(),
                      .dies_with_parent = true});
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOEXEC) throw;
    throw std::runtime_error(invocation.arguments[0] +
                             " is not an executable program; a script needs a #! line");
  }
}

Child::~Child() {
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
}

bool Child::forward_output(OutputStream stream) {
  Descriptor& pipe = pipes_.at(static_cast<std::size_t>(stream));
  std::array<char, 65536> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): read fills it
  const auto count = pipe ? ::read(pipe.get(), chunk.data(), chunk.size()) : -1;
  if (count == 0) pipe = Descriptor();
  if (count > 0) reader_(stream, {chunk.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

std::optional<ProgramExit> Child::wait_for_output(Seconds longest) {
  std::ignore = child_waiter().wait({pipes_[0].get(), pipes_[1].get()}, longest);
  forward_output(OutputStream::out);
  forward_output(OutputStream::error);
  siginfo_t stopped{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &stopped, WSTOPPED | WCONTINUED | WNOHANG);
  was_stopped_ = was_stopped_ || stopped.si_pid == pid_;
  // Left unreaped, so that its id still names its group.
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
  return ended.si_pid == pid_ ? std::optional(reap()) : std::nullopt;
}

ProgramExit Child::reap() {
  ProgramExit ending{.when = Clock::now()};
  ::kill(-pid_, SIGKILL);
  int status = 0;
  rusage usage{};
  ::wait4(std::exchange(pid_, 0), &status, 0, &usage);
  if (WIFSIGNALED(status)) ending.signal = WTERMSIG(status);
  if (WIFEXITED(status)) ending.status = WEXITSTATUS(status);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): glibc's own layout
  ending.peak_memory_mib = static_cast<double>(usage.ru_maxrss) / 1024;
  kill_orphans();
  // Drains the pipes, which hold 1 MiB at most.
  for (const OutputStream stream : {OutputStream::out, OutputStream::error}) {
    for (int chunks = 0; chunks < 16 && forward_output(stream);) ++chunks;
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
  const int status = os::wait_for_exit(pid).value_or(0);
  return WIFEXITED(status) && WEXITSTATUS(status) == 1;
}

}  // namespace clrig::command
