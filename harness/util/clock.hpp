// The clock and the time types that clrig measures with.
#pragma once

#include <chrono>

namespace clrig {

// CLOCK_MONOTONIC: one clock for every process on the host, read without a system call.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Seconds = std::chrono::duration<double>;

constexpr Clock::duration ticks(Seconds seconds) {
  return std::chrono::duration_cast<Clock::duration>(seconds);
}

}  // namespace clrig
