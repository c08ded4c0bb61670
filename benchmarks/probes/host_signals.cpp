// Probes that set a program's signal handlers and mask before it uses OpenCL, and test them afterwards.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "benchmarks/worker/probe.hpp"
#include "harness/os/signals.hpp"
#include "harness/protocol/progress.hpp"
#include "harness/util/words.hpp"

namespace clrig::host_signals_probe {
namespace {

// The signals that a program blocks in every thread, when it waits for them in one.
constexpr std::array blocked{SIGHUP, SIGINT, SIGTERM, SIGUSR2};

volatile std::sig_atomic_t handled = 0;
volatile std::sig_atomic_t faulting = 0;
sigjmp_buf past_the_fault;
sigset_t mask_before;

std::vector<int> catchable() {
  std::vector<int> signals;
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    if (signal != SIGKILL && signal != SIGSTOP) signals.push_back(signal);
  }
  return signals;
}

extern "C" void hosts_handler(int signal) {
  // NOLINTNEXTLINE(cert-err52-cpp,modernize-avoid-setjmp-longjmp): returning would run the fault again
  if (faulting == signal) ::siglongjmp(past_the_fault, 1);
  handled = signal;
  // A fault that the probe did not cause is the driver's crash.
  if (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL)
    std::signal(signal, SIG_DFL);
}

Metrics set_up(const ProbeCall& call) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  if (flag_at(call.order->axes, "handlers")) {
    struct sigaction action{};
    action.sa_handler = hosts_handler;
    action.sa_flags = SA_RESTART;
    for (const int signal : catchable()) ::sigaction(signal, &action, nullptr);
  }
  ::sigemptyset(&mask_before);
  if (flag_at(call.order->axes, "mask")) {
    for (const int signal : blocked) ::sigaddset(&mask_before, signal);
  }
  ::pthread_sigmask(SIG_SETMASK, &mask_before, nullptr);
  return {};
}

bool is_open_in_some_thread(int signal) {
  return std::ranges::any_of(fs::directory_iterator("/proc/self/task"), [&](const fs::directory_entry& task) {
    const std::string status = read_file(task.path() / "status").value_or("");
    constexpr std::string_view key = "\nSigBlk:";
    const auto at = status.find(key);
    if (at == std::string::npos) return false;
    return (std::strtoull(&status[at + key.size()], nullptr, 16) >> static_cast<unsigned>(signal - 1) & 1U) ==
           0;
  });
}

// A metric, by number, for each signal whose handler is no longer the host's.
Metrics list_changed_signals(const ProbeCall& call) {
  Metrics replaced;
  sigset_t mask{};
  ::pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  std::vector<std::string> remasked;
  for (const int signal : catchable()) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != hosts_handler) replaced[std::to_string(signal)] = 1;
    const bool was_blocked = ::sigismember(&mask_before, signal) == 1;
    if (was_blocked != (::sigismember(&mask, signal) == 1) || (was_blocked && is_open_in_some_thread(signal)))
      remasked.push_back(signal_name(signal));
  }
  if (!remasked.empty()) call.note({{"mask_changed", join(remasked)}});
  return replaced;
}

// Causes a real fault, as a program's own bug would, since handlers treat that differently from a signal that
// was sent. False if this processor has no such fault.
bool cause_fault(int signal) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  switch (signal) {
    case SIGSEGV:
      *static_cast<volatile char*>(::mmap(nullptr, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
      return true;
    case SIGBUS:
      *static_cast<volatile char*>(
          ::mmap(nullptr, page, PROT_WRITE, MAP_SHARED, ::memfd_create("empty", 0), 0)) = 1;
      return true;
    case SIGABRT:
      std::abort();
#ifdef __x86_64__
    case SIGFPE:
      asm volatile("movl $1, %%eax; cltd; idivl %0" : : "c"(0) : "eax", "edx", "cc");
      return true;
    case SIGILL:
      asm volatile("ud2");
      return true;
#endif
    default:
      return false;
  }
}

int signal_of(const ProbeCall& call) {
  progress().enter(Phase::verify);
  return static_cast<int>(integer_at(call.order->axes, "signal"));
}

Metrics try_handler(const ProbeCall& call) {
  const int signal = signal_of(call);
  faulting = signal;
  // NOLINTNEXTLINE(cert-err52-cpp,modernize-avoid-setjmp-longjmp): as above
  if (sigsetjmp(past_the_fault, 1) != 0) {
    faulting = 0;
    return {{"ran", 1}};
  }
  const bool was_fault = cause_fault(signal);
  faulting = 0;
  if (was_fault) return {{"ran", 0}};
  handled = 0;
  std::raise(signal);
  // A driver may pass it on through a thread of its own.
  for (int wait = 0; wait < 20 && handled != signal; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return {{"ran", handled == signal ? 1 : 0}};
}

// The fault should kill the process, so a return means that something swallowed it.
Metrics try_fault(const ProbeCall& call) {
  return {{"survived", cause_fault(signal_of(call)) ? 1 : 0}};
}

const RegisterProbe setting_up("signals-before", set_up);
const RegisterProbe listing("signals-after", list_changed_signals);
const RegisterProbe handling("signal", try_handler);
const RegisterProbe crashing("fault", try_fault);

}  // namespace
}  // namespace clrig::host_signals_probe
