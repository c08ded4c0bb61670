// A conservative queueing model of requests that arrive at random at one device. See docs/method.md.
#pragma once

#include <vector>

namespace clrig::sizing {

// What the device does flat out with this many processes.
struct Level {
  int processes = 1;
  double steps_per_second = 0;
  double p99_ms = 0;
  // How much longer than p99 the slowest step took.
  double stall_ms = 0;

  bool operator==(const Level&) const = default;
};

// The mean time of a step while that many of the last level's processes are busy.
double mean_step_s(const std::vector<Level>& levels, int busy);

// An upper bound on the p99 from arrival to completion, or infinity if the device cannot keep up. The levels
// ascend, and the last is the number of processes that serve the queue. It never falls as the load rises.
double predicted_p99_ms(const std::vector<Level>& levels, double steps_per_second);

// The highest load, in steps a second, that is predicted to stay within a p99. Zero if none is.
double load_within(const std::vector<Level>& levels, double p99_ms);

}  // namespace clrig::sizing
