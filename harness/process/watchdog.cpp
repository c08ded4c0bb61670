#include "harness/process/watchdog.hpp"

#include <algorithm>

namespace clrig {
namespace {

// The share of a core above which a process counts as busy. It is more than a driver's idle polling threads
// use, and less than one of 256 busy processes gets on two cores.
constexpr double busy_share = 0.005;

}  // namespace

std::optional<Seconds> Watchdog::check(const ProgressSample& sample) {
  if (!progressed_ || sample.beats != progressed_->beats || sample.told_to_wait) {
    progressed_ = sample;
    mark_ = sample;
    busy_ = true;
    return std::nullopt;
  }
  // Judged over halves of the limit, so that work done just before a deadlock does not count.
  if (const Seconds stretch = sample.now - mark_.now; stretch >= hang_after_ / 2) {
    busy_ = sample.cpu_time - mark_.cpu_time > busy_share * stretch;
    mark_ = sample;
  }
  const Seconds stalled = sample.now - std::max(progressed_->now, sample.peers_advanced);
  if (stalled < hang_after_ * (busy_ ? busy_allowance : 1)) return std::nullopt;
  return sample.now - progressed_->now;
}

}  // namespace clrig
