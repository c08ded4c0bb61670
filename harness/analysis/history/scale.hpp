// Decides which changes in a series' figures are large enough to matter, and which direction is worse.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

struct Scale {
  const MeasuredQuantity* measure = nullptr;
  // The user's margin, as a fraction.
  double margin = 0;

  // Whether a change by `ratio` from the value `baseline` is beyond the margin and the metric's tolerance.
  [[nodiscard]] bool matters(double ratio, double baseline) const;
  [[nodiscard]] Verdict verdict_on(double ratio, double baseline) const;
};

}  // namespace clrig::history
