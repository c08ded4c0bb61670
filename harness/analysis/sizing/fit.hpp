// For one driver and device model, works out how many devices a demand needs at each number of processes per
// device.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"
#include "harness/stats/queueing.hpp"

namespace clrig::sizing {

// One device on one host whose throughput is clearly below that of the others of its model, at some number of
// processes.
struct SlowDevice {
  SetupPlace place;
  int processes = 0;
  // Its throughput as a fraction of theirs.
  double share = 1;
};

std::vector<SlowDevice> slow_devices_in(const Evidence& evidence);
// That number of processes must have trials that ran without a set request rate.
const SetupPlace& slowest_place(const CountEvidence& count);

// The lower confidence bound of the rate, and the upper one of the latencies, at the worst place.
Level level_of(int processes, const CountEvidence& count);

struct Fitting {
  Fit fit;
  // Sentences on where trials at a set request rate contradicted the unthrottled trials or the queueing
  // model, and were used instead.
  std::vector<std::string> corrections;
};

// One for each number of processes, ascending.
std::vector<Fitting> fit_counts(const Evidence& evidence, const SizingRequest& request);

inline constexpr double most_devices = 1e9;

// A single trial has no confidence interval, so its rate is lowered by this fraction.
inline constexpr double lone_trial_discount = 0.15;

}  // namespace clrig::sizing
