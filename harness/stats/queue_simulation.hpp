// A best guess at the latencies of a paced trial, by simulation. It only ever chooses which trial to run.
#pragma once

#include "harness/stats/queueing.hpp"

namespace clrig::sizing {

struct LatencyTail {
  double p95_ms = 0;
  double p99_ms = 0;
  // See stats/tail.hpp.
  double design_effect = 1;
};

// The busy processes share the device equally, at the speed that the levels have for that many. The last
// level is the number of processes. The same arguments always give the same result.
LatencyTail simulate_queue(const std::vector<Level>& levels, double steps_per_second);

}  // namespace clrig::sizing
