// One sitting of a run: the trials that it still lacks, one at a time.
#pragma once

#include "harness/plan/cells.hpp"
#include "harness/results/writer.hpp"
#include "harness/runner/bench.hpp"

namespace clrig {

// Told of a sitting as it goes.
class Audience {
 public:
  Audience() = default;
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  virtual ~Audience() = default;

  virtual void starting(const Turn& turn, Seconds time_left) = 0;
  // Trials and incidents alike.
  virtual void recorded(const Trial& record) = 0;
};

// The trials that the run lacks and this bench can run, in order.
std::vector<Turn> turns_left(const Run& run, const Bench& bench);
Seconds estimate(const std::vector<Turn>& turns, const Catalogue& catalogue);

// Throws UsageError if trials made here and now would not be like those that the run has.
void check_resumable(const Run& run, const Bench& bench, const Catalogue& catalogue);

void sit(RunWriter& writer, const Bench& bench, const Catalogue& catalogue, Audience& audience);

}  // namespace clrig
