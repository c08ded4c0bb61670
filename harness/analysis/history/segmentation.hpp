// Splits a series of figures into the steps and trends that fit it best, and estimates their sizes.
#pragma once

#include <optional>

#include "harness/analysis/history/scale.hpp"
#include "harness/analysis/history/steps.hpp"

namespace clrig::history {

// A busy host does not cause a change by this factor.
inline constexpr double enormous_factor = 1.5;

struct Move {
  // A trend goes from run `first` to the one before `end`, and has no cut.
  RunWindow window;
  bool trend = false;
  double ratio = 1;
  std::optional<Interval> interval;
  // The value before the change.
  double baseline = 1;
  // How many runs just before the cut are on neither side, since they drifted from the one to the other.
  std::size_t between = 0;
};

struct Segmentation {
  // Oldest first. Changes within the margin are included, since they add up.
  std::vector<Move> moves;
  // Large changes that there are too few runs to prove: at most one in each direction.
  std::vector<Move> unconfirmed;
  // Whether the noise is autocorrelated, and some apparent change was attributed to that.
  bool is_autocorrelated = false;
};

// The series must hold figures, not failure rates.
Segmentation segmentation_of(const TimeSeries& time_series, const AlphaBudget& alpha_budget,
                             const Scale& scale);

}  // namespace clrig::history
