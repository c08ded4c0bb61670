// Decides whether another result of a launch is wrong, by experiments on this worker's driver.
#pragma once

#include "benchmarks/replay/layouts.hpp"
#include "harness/trace/replay_messages.hpp"

namespace clrig::replay {

struct Suspicion {
  // The suspect driver's results.
  Memories found;
  // As in ReplayItem.
  bool is_intermittent = false;
  std::vector<std::size_t> varying_arguments;
  // Whether this worker's driver is the one that gave the expected results. If not, it is the suspect, and an
  // experiment in which it contradicts itself excuses nothing.
  bool is_on_reference = false;
};

trace::Explanation explain(Replayer& replayer, LayoutFinder& layouts, const trace::TracedLaunch& launch,
                           const Suspicion& suspicion);

}  // namespace clrig::replay
