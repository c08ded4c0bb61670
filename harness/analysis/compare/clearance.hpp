// The limits on how much worse, and how uncertain, an inconclusive row may be and still be cleared.
#pragma once

#include "harness/protocol/axes.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

class Clearance {
 public:
  Clearance(const Metric& metric, double margin);

  // Whether the ratio is over 1.25 times as bad as the baseline, and beyond the margin.
  [[nodiscard]] bool is_far_worse(double ratio) const { return loss(ratio) > far_; }
  // Whether the interval reaches 1.6 times as bad, or correspondingly further if the margin is wider.
  [[nodiscard]] bool may_be_far_worse(Interval interval) const { return most_loss(interval) > ruled_out_; }
  // Whether part of the interval is beyond the margin on the bad side.
  [[nodiscard]] bool may_be_worse(Interval interval) const { return most_loss(interval) > margin_; }

 private:
  // A loss is the logarithm of a ratio, signed so that worse is positive.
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
