// Decides which changes in a series' figures are large enough to matter, and which direction is worse.
#pragma once

#include <cmath>

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

struct Scale {
  const MeasuredQuantity* measure = nullptr;
  // The user's margin, as a fraction.
  double margin = 0;

  // Whether a change by `ratio` from the value `baseline` is beyond the margin and the metric's tolerance.
  [[nodiscard]] bool matters(double ratio, double baseline) const {
    const Metric& metric = *measure->declared;
    // No fall is beyond a tolerance of over 100%, so a fall is judged as the rise that would undo it.
    if (metric.tolerance && measure->better == Better::lower && ratio < 1)
      return (1 / ratio) - 1 > metric.margin_at(baseline * ratio, margin);
    return std::abs(ratio - 1) > metric.margin_at(baseline, margin);
  }
  [[nodiscard]] Verdict verdict_on(double ratio, double baseline) const {
    return matters(ratio, baseline) ? verdict_on_change(ratio <= 1, measure->better) : Verdict::same;
  }
};

}  // namespace clrig::history
