// Works out from a setup's trials how many devices each number of processes would need.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"

namespace clrig::sizing {

// A place that delivers clearly less than its peers at some number of processes.
struct SlowDevice {
  SetupPlace place;
  int processes = 0;
  double share = 1;
};

std::vector<SlowDevice> slow_devices_in(const Evidence& evidence);
// The count must have been measured flat out.
const SetupPlace& slowest_place(const CountEvidence& count);

struct Fitting {
  Fit fit;
  // Sentences on where paced trials have overruled the sweep or the model.
  std::vector<std::string> corrections;
};

// One for each number of processes, ascending.
std::vector<Fitting> fit_counts(const Evidence& evidence, const SizingRequest& request);

// A single trial has no confidence interval, so its rate is lowered by this fraction.
inline constexpr double lone_trial_discount = 0.15;

}  // namespace clrig::sizing
