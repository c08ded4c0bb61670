#include "harness/os/interrupts.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "harness/os/system.hpp"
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

void poll_until(std::vector<Watched>& watched, Time deadline) {
  // The cap bounds the delay when a signal arrives between the check and ppoll.
  constexpr std::chrono::nanoseconds longest = std::chrono::milliseconds(250);
  const timespec timeout{0,
                         std::clamp<std::chrono::nanoseconds>(deadline - Clock::now(), {}, longest).count()};
  auto polled = map_to_vector(watched, [](const Watched& one) { return pollfd{one.descriptor, POLLIN, 0}; });
  if (::ppoll(polled.data(), polled.size(), &timeout, nullptr) < 0 && errno != EINTR)
    throw_errno("cannot wait");
  for (std::size_t i = 0; i < watched.size(); ++i) watched[i].is_ready = polled[i].revents != 0;
}

}  // namespace clrig
