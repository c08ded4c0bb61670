#include "harness/os/stop_detector.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace clrig {
namespace {

// A new thread inherits the mask, and so never takes a signal that is meant for the process.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void StopDetector::start() {
  wake_ = Descriptor(::eventfd(0, EFD_CLOEXEC));
  Descriptor epoll(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event readable{.events = EPOLLIN};
  if (!wake_ || !epoll || ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, wake_.get(), &readable) != 0)
    throw_errno("cannot watch for the job being suspended");
  const AllSignalsBlocked blocked;
  thread_ = std::thread([this, epoll = std::move(epoll)] {
    epoll_event event{};
    interrupted_ = ::epoll_wait(epoll.get(), &event, 1, -1) < 0 && errno == EINTR;
  });
}

void StopDetector::join() noexcept {
  if (!thread_.joinable()) return;
  ::eventfd_write(wake_.get(), 1);
  thread_.join();
}

bool StopDetector::was_stopped() {
  join();
  const bool stopped = std::exchange(interrupted_, false);
  start();
  return stopped;
}

}  // namespace clrig
