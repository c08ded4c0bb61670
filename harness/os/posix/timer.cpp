#include "harness/os/timer.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>

namespace clrig {

PreciseTimer::PreciseTimer() : timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!timer_) throw_errno("cannot make a timer");
}

void PreciseTimer::sleep_until(Time time) const {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  const itimerspec when{.it_value = {whole.count(), (time.time_since_epoch() - whole).count()}};
  std::uint64_t expired = 0;
  if (::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr) != 0 ||
      (::read(timer_.get(), &expired, sizeof expired) < 0 && errno != EINTR)) {
    throw_errno("cannot wait for a timer");
  }
}

}  // namespace clrig
