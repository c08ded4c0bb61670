// How much worse a figure may look, and how little its trials may show, before an inconclusive row is not
// cleared.
#pragma once

#include "harness/protocol/axes.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

class Clearance {
 public:
  Clearance(const Metric& metric, double margin);

  // The ratio is 1.25 times as bad as the baseline, and beyond the margin.
  [[nodiscard]] bool is_far_worse(double ratio) const { return loss(ratio) > far_; }
  // The interval does not rule out 1.6 times as bad, or as much beyond a wider margin.
  [[nodiscard]] bool may_be_far_worse(Interval interval) const { return most_loss(interval) > ruled_out_; }
  // Some of the interval is beyond the margin on the bad side.
  [[nodiscard]] bool may_be_worse(Interval interval) const { return most_loss(interval) > margin_; }

 private:
  // Logarithms, which are positive for a change for the worse.
  [[nodiscard]] double loss(double ratio) const;
  [[nodiscard]] double most_loss(Interval interval) const {
    return loss(higher_ ? interval.low : interval.high);
  }

  bool higher_;
  double margin_;
  double far_;
  double ruled_out_;
};

}  // namespace clrig
