#include "harness/process/crash_tracer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <future>
#include <map>
#include <mutex>

#include "harness/os/processes.hpp"
#include "harness/os/spawn.hpp"

namespace clrig {
namespace {

constexpr std::size_t most_crashes_kept = 8;

long trace(__ptrace_request request, int thread, long data = 0) {
  return ::ptrace(request, thread, nullptr, data);
}

// Debuggers use ptrace, and so does LeakSanitizer at exit. Both fail in a process that is traced already.
bool uses_ptrace(const fs::path& program) {
  constexpr std::array<std::string_view, 3> symbols{"ptrace", "__asan_init", "__lsan_init"};
  const Descriptor file(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), &elf_end);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (name != nullptr && std::ranges::count(symbols, name) > 0) return true;
    }
  }
  return false;
}

bool has_lost_privileges(const fs::path& program) {
  std::error_code error;
  const fs::perms mode = fs::status(program, error).permissions();
  return !error && ::geteuid() != 0 && (mode & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none;
}

bool has_called_exit(int thread) {
  return read_file(fmt::format("/proc/{}/syscall", thread))
      .value_or("")
      .starts_with(fmt::format("{} ", SYS_exit_group));
}

}  // namespace

// Runs on a thread of its own, since only the thread that attached to a process may trace it.
class CrashTracer::Loop {
 public:
  Loop(int worker, ProgressPage& page, std::shared_ptr<Findings> found)
      : worker_(worker), page_(&page), found_(std::move(found)) {}

  void attach(bool descendants) const {
    const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT |
                         (descendants ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC : 0);
    for (const int thread : threads_of(worker_)) trace(PTRACE_SEIZE, thread, options);
  }

  // Returns when no traced thread is left. It can be cancelled only while it waits.
  void run() {
    constexpr int own_tracees = __WALL | __WNOTHREAD;
    while (true) {
      siginfo_t next{};
      ::pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
      const int result = ::waitid(P_ALL, 0, &next, WEXITED | WSTOPPED | WNOWAIT | own_tracees);
      ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      if (result != 0 && errno != EINTR) return;
      if (int status = 0;
          result == 0 && ::waitpid(next.si_pid, &status, WNOHANG | own_tracees) > 0 && WIFSTOPPED(status))
        on_stop(next.si_pid, WSTOPSIG(status), status >> 16);
    }
  }

 private:
  void on_stop(int thread, int signal, int event) {
    if (event == 0) last_signals_[thread] = signal;
    if (event == 0 && is_program_error(signal)) page_->last_fault = Clock::now().time_since_epoch().count();
    if (event == PTRACE_EVENT_EXIT) on_exit(thread);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      // The process was stopped by a signal, and stays so until SIGCONT.
      trace(PTRACE_LISTEN, thread);
    } else {
      trace(event == PTRACE_EVENT_EXEC && !keeps_tracing(thread) ? PTRACE_DETACH : PTRACE_CONT, thread,
            event == 0 ? signal : 0);
    }
  }

  bool keeps_tracing(int pid) {
    const fs::path program = fmt::format("/proc/{}/exe", pid);
    if (std::error_code ignored; has_lost_privileges(program)) {
      const std::scoped_lock lock(found_->mutex);
      found_->unprivileged_program = fs::read_symlink(program, ignored);
    }
    return !uses_ptrace(program);
  }

  // The worker says when it ends by choice. A user's program may do so at any time outside a call.
  [[nodiscard]] bool is_unexpected_exit(int pid, int status) const {
    if (pid == worker_) return page_->exits_with != status + 1 && page_->exits_with != any_exit_status;
    return std::ranges::any_of(page_->slots, [&](const Slot& slot) {
      return slot.is_in_call() && process_of(slot.thread()) == pid;
    });
  }

  void on_exit(int thread) {
    const auto last_signal = last_signals_.extract(thread);
    unsigned long message = 0;
    if (::ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &message) != 0) return;
    const auto status = static_cast<int>(message);
    const bool is_cause = WIFSIGNALED(status) ? last_signal && last_signal.mapped() == WTERMSIG(status) &&
                                                    is_program_error(WTERMSIG(status))
                                              : has_called_exit(thread);
    if (!is_cause) return;
    const int pid = process_of(thread).value_or(thread);
    // Two threads may crash at once.
    if (pid == last_crashed_ || (WIFEXITED(status) && !is_unexpected_exit(pid, WEXITSTATUS(status)))) return;
    last_crashed_ = pid;
    found_->is_taking_stack = true;
    const auto slot = std::ranges::find(page_->slots, thread, &Slot::thread);
    ProcessCrash crash{pid,
                       os::signal_in(status),
                       os::exit_status_in(status),
                       slot != page_->slots.end() ? slot->call() : std::nullopt,
                       stack_of_stopped_thread(thread),
                       thread};
    const std::scoped_lock lock(found_->mutex);
    if (found_->crashes.size() == most_crashes_kept) found_->crashes.erase(found_->crashes.begin());
    found_->crashes.push_back(std::move(crash));
    found_->is_taking_stack = false;
  }

  int worker_;
  ProgressPage* page_;
  std::map<int, int> last_signals_;
  int last_crashed_ = 0;
  std::shared_ptr<Findings> found_;
};

CrashTracer::CrashTracer(int worker, ProgressPage& page, bool descendants) {
  std::promise<void> attached;
  const auto done = attached.get_future();
  try {
    thread_ = std::thread([loop = std::make_unique<Loop>(worker, page, found_), descendants,
                           attached = std::move(attached)]() mutable {
      sigset_t all{};
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
      ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      loop->attach(descendants);
      attached.set_value();
      loop->run();
    });
  } catch (const std::system_error&) {
    // A host that can start no more threads still gets its trial, without stacks.
    return;
  }
  done.wait();
}

// The kernel detaches from all processes when the thread that traces them ends.
void CrashTracer::detach() {
  if (!thread_.joinable()) return;
  ::pthread_cancel(thread_.native_handle());
  thread_.join();
}

}  // namespace clrig
