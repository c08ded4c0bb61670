// Which steps and trends account best for a sequence of figures, and how large they are.
#pragma once

#include <optional>

#include "harness/analysis/history/scale.hpp"
#include "harness/analysis/history/steps.hpp"

namespace clrig::history {

// A change by this factor is not the noise of a busy host.
inline constexpr double enormous_factor = 1.5;

struct Move {
  // A trend goes from run `first` to the one before `end`, and has no cut.
  RunWindow window;
  bool trend = false;
  double ratio = 1;
  std::optional<Interval> interval;
  // The value that it starts from.
  double baseline = 1;
  // How many runs just before the cut are on neither side, since they drifted from the one to the other.
  std::size_t between = 0;
};

struct Segmentation {
  // In order. Those within the margin are among them, since they add up.
  std::vector<Move> moves;
  // Large changes that the runs are too few to prove: at most one in each direction.
  std::vector<Move> unconfirmed;
  // Neighbouring runs stray together, and some of what looked like change was put down to that.
  bool is_autocorrelated = false;
};

// For figures.
Segmentation segmentation_of(const TimeSeries& time_series, const AlphaBudget& alpha_budget,
                             const Scale& scale);

}  // namespace clrig::history
