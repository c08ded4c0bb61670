// The limits on how much worse, and how uncertain, an inconclusive row may be and still be cleared.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/analysis/compare/run_noise.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

class Clearance {
 public:
  Clearance(const Metric& metric, double margin)
      : higher_(metric.better == Better::higher),
        margin_(loss(higher_ ? std::max(1 - margin, 0.0) : 1 + margin)),
        far_(std::max(margin_, tail_factor(metric) * std::log(far_factor))),
        ruled_out_(far_ + (tail_factor(metric) * std::log(ruled_out_factor / far_factor))) {}

  // Whether the ratio is over 1.25 times as bad as the baseline, and beyond the margin.
  [[nodiscard]] bool is_far_worse(double ratio) const { return loss(ratio) > far_; }
  // Whether the interval reaches 1.6 times as bad, or correspondingly further if the margin is wider.
  [[nodiscard]] bool may_be_far_worse(Interval interval) const { return most_loss(interval) > ruled_out_; }
  // Whether part of the interval is beyond the margin on the bad side.
  [[nodiscard]] bool may_be_worse(Interval interval) const { return most_loss(interval) > margin_; }

 private:
  static constexpr double far_factor = 1.25;
  static constexpr double ruled_out_factor = 1.6;

  // A loss is the logarithm of a ratio, signed so that worse is positive.
  [[nodiscard]] double loss(double ratio) const { return higher_ ? -std::log(ratio) : std::log(ratio); }
  [[nodiscard]] double most_loss(Interval interval) const {
    return loss(higher_ ? interval.low : interval.high);
  }

  bool higher_;
  double margin_;
  double far_;
  double ruled_out_;
};

}  // namespace clrig
