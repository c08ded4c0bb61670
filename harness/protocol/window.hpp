// The measured window of a trial.
#pragma once

#include <algorithm>

#include "harness/util/clock.hpp"

namespace clrig {

// The stretch of time over which all of a trial's workers are measured.
struct Window {
  Time begin;
  Time end;

  // How much of a step counts: the part of its duration that lies inside. Counting whole steps only would
  // understate slow or starved workers by up to two steps each.
  [[nodiscard]] double credit(Time started, Time finished) const {
    if (finished <= begin || started >= end) return 0;
    if (started >= begin && finished <= end) return 1;
    return Seconds(std::min(finished, end) - std::max(started, begin)) / Seconds(finished - started);
  }
};

}  // namespace clrig
