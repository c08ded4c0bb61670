// Tells a hang from slowness. A hang is no progress at all, from a process that has not been told to wait.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/util/clock.hpp"

namespace clrig {

// A process that is using CPU may be compiling, or spinning on a long kernel, so its time limit is multiplied
// by this.
inline constexpr int busy_allowance = 5;

struct ProgressSample {
  Time now;
  // Changes with any progress.
  std::uint64_t beats = 0;
  bool told_to_wait = false;
  Seconds cpu_time{};
  // When any process of the trial last changed phase. Drivers start and end processes one at a time, so a
  // process is not stuck while others advance. There are finitely many phases, so that cannot last for ever.
  Time peers_advanced;
};

class Watchdog {
 public:
  explicit Watchdog(Seconds hang_after) : hang_after_(hang_after) {}

  // For how long the process has made no progress, once that is too long.
  std::optional<Seconds> check(const ProgressSample& sample);

 private:
  Seconds hang_after_;
  std::optional<ProgressSample> progressed_;
  // The start of the stretch over which CPU use is being judged.
  ProgressSample mark_;
  bool busy_ = false;
};

}  // namespace clrig
