// The tests behind `compare`. docs/compare.md says why these.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace clrig {

// Of at least one value.
double median(std::vector<double> values);

struct Interval {
  double low;
  double high;
};

// How two samples of positive values differ, with no assumption about their distribution.
struct Shift {
  // Candidate over baseline: the median of all pairwise ratios (Hodges-Lehmann).
  double ratio = 1;
  // Absent if the samples are too small for that confidence.
  std::optional<Interval> interval;
  // Two-sided, from the Mann-Whitney test.
  double p = 1;
  // The least p that samples of these sizes can give.
  double least_p = 1;
};

Shift shift_between(const std::vector<double>& baseline, const std::vector<double>& candidate,
                    double confidence);

// The least number of trials a side with which that test can give a p this low.
int trials_to_reach(double p);

struct Count {
  std::size_t hits;
  std::size_t of;
};

// Of the chance of a hit, exactly (Clopper-Pearson).
Interval interval_of_rate(Count count, double confidence);

// Two-sided, from Fisher's exact test.
double p_of_equal_rates(Count baseline, Count candidate);

// Which tests are significant, such that the chance of any false alarm among them is at most `alpha` (Holm).
std::vector<bool> significant(const std::vector<double>& p_values, double alpha);

}  // namespace clrig
