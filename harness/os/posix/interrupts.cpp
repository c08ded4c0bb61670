#include "harness/os/interrupts.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "harness/os/posix.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

volatile std::sig_atomic_t caught = 0;

extern "C" void note_signal(int signal) {
  caught = signal;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, &action, &before);
    // Under nohup a run must outlive its terminal.
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) ::sigaction(signal, &before, nullptr);
  }
  // If SIGCHLD were ignored, the kernel would discard the exit statuses of clrig's children.
  std::signal(SIGCHLD, SIG_DFL);
}

void throw_if_interrupted() {
  if (caught != 0) throw Interrupted{caught};
}

void poll_until(std::vector<pollfd>& watched, Time deadline) {
  // The cap bounds the delay when a signal arrives between the check and ppoll.
  constexpr std::chrono::nanoseconds longest = std::chrono::milliseconds(250);
  const timespec timeout{0,
                         std::clamp<std::chrono::nanoseconds>(deadline - Clock::now(), {}, longest).count()};
  if (::ppoll(watched.data(), watched.size(), &timeout, nullptr) < 0 && errno != EINTR)
    throw_errno("cannot wait");
}

void wait_for_events(std::vector<pollfd>& watched, Time deadline) {
  throw_if_interrupted();
  poll_until(watched, deadline);
  throw_if_interrupted();
}

void sleep_for(Seconds duration) {
  std::vector<pollfd> nothing;
  for (const Time end = Clock::now() + ticks(duration); Clock::now() < end;) wait_for_events(nothing, end);
}

}  // namespace clrig
