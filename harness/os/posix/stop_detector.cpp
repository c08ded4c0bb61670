#include "harness/os/stop_detector.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

#include "harness/os/system.hpp"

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

// A stop or a freeze makes epoll_wait fail with EINTR, even in a thread that blocks all signals, so a thread
// does nothing but wait there.
class StopDetector::Watch {
 public:
  Watch() : wake_(::eventfd(0, EFD_CLOEXEC)) {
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
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { end(); }

  // Returns whether there was a stop.
  bool end() noexcept {
    if (thread_.joinable()) {
      ::eventfd_write(wake_.get(), 1);
      thread_.join();
    }
    return interrupted_;
  }

 private:
  // An eventfd that ends the thread's wait.
  Descriptor wake_;
  bool interrupted_ = false;
  std::thread thread_;
};

StopDetector::StopDetector() : watch_(std::make_unique<Watch>()) {}
StopDetector::~StopDetector() = default;

bool StopDetector::was_stopped() {
  const bool stopped = watch_->end();
  watch_ = std::make_unique<Watch>();
  return stopped;
}

}  // namespace clrig
