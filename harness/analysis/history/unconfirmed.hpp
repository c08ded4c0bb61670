// Detects that the newest runs are far from earlier ones, when there are too few for a rank test to prove it.
#pragma once

#include "harness/analysis/history/scale.hpp"
#include "harness/analysis/history/steps.hpp"

namespace clrig::history {

// The runs since the last change that was proved.
struct Stretch {
  // Logarithms, with any proved slope taken out.
  SeriesValues values;
  // Whether it begins with the series.
  bool from_start = false;
  // If the noise is autocorrelated: its standard deviation, and how many runs are worth one independent run.
  double spread = 0;
  double inflation = 1;
};

// Runs `first` to `before_end` against the runs from `cut` on.
struct Split {
  std::size_t first;
  std::size_t before_end;
  std::size_t cut;
};

// The clearest change that has this verdict, if any. Noise alone gives one with a chance of about `level`.
std::optional<Split> find_unconfirmed(const Stretch& stretch, const Scale& scale, Verdict verdict,
                                      double level);

}  // namespace clrig::history
