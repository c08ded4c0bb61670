// Guesses the latencies at a load: a simulation of the sweep, scaled to agree with the paced trials so far.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"
#include "harness/stats/queue_simulation.hpp"

namespace clrig::sizing {

// For one setup. It keeps its simulations, which change only when the sweep does.
class LatencyGuess {
 public:
  // Call whenever the evidence has changed, with the counts that are not rejected, ascending.
  void update(const Evidence& evidence, const std::vector<int>& counts, double limit_ms);

  // The load is in steps a second.
  [[nodiscard]] LatencyTail at(int processes, double load) const;

  // From 0 at a load that this count has tried, to 1 at one that is far from all those.
  [[nodiscard]] double doubt_at(int processes, double load) const;

 private:
  struct Curve {
    std::vector<Level> levels;
    // One for each of a fixed list of utilizations.
    std::vector<LatencyTail> tails;
  };

  // The logarithms of measured over simulated, for the trials of one count and load.
  struct Correction {
    int processes = 0;
    double load = 0;
    double requests = 0;
    LatencyTail logs;
  };

  [[nodiscard]] LatencyTail simulated(int processes, double load) const;

  std::map<int, Curve> curves_;
  std::vector<Correction> corrections_;
};

}  // namespace clrig::sizing
