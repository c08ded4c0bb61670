// The tests behind `compare`. docs/compare.md says why these.
#pragma once

#include <cstddef>
#include <functional>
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

// One-sided, from the same test: the chance that `n` values win so few of their pairs with `m` others. For
// large samples it is an upper bound, which stays close far into the tail.
double p_of_so_few_wins(std::size_t wins, std::size_t n, std::size_t m);

// Of at least three logarithms of ratios, each one observation: their 20% trimmed mean, and Tukey and
// McLaughlin's t on it.
Shift typical_shift(std::vector<double> logs, double confidence);

// The standard deviation of the logarithms within samples, by a measure that outliers do not move.
double spread_within(const std::vector<std::vector<double>>& samples);

// Fewer baseline runs than this do not show the noise between runs well enough to promise an error rate.
inline constexpr std::size_t runs_for_error_rate = 5;

// Whether a run is like some earlier ones, with each run's median as one observation.
struct AmongRuns {
  // The standard deviation of the logarithms of the earlier runs' medians.
  double noise;
  // Of the ratio.
  Interval interval;
  // Two-sided, from Student's t.
  double p;
  // The least factor that would give a p that low.
  std::function<double(double p)> factor_for;
};

// Takes at least two earlier runs. With under `runs_for_error_rate` it trusts their noise as it would that
// of so many, since an exact test on so few would let any change pass.
AmongRuns place_among(const std::vector<std::vector<double>>& earlier, const std::vector<double>& candidate,
                      double confidence);

// How many standard errors an estimate must lie from zero to give this two-sided p.
double standard_errors_for(double p);
// The same where the error is itself estimated.
double students_errors_for(double p, double degrees);

// The least number of trials a side with which that test can give a p this low.
int trials_to_reach(double p);

struct Count {
  std::size_t hits;
  std::size_t of;

  [[nodiscard]] double rate() const { return static_cast<double>(hits) / static_cast<double>(of); }
  static void fields(auto& self, auto&& field) {
    field("failures", self.hits);
    field("trials", self.of);
  }
};

// Of the chance of a hit, exactly (Clopper-Pearson).
Interval interval_of_rate(Count count, double confidence);

// The same, one-sided.
double upper_bound_of(Count count, double confidence);

// Of so many hits or more, if each has that chance.
double p_of_at_least(Count count, double chance);

// Two-sided, from Fisher's exact test.
double p_of_equal_rates(Count baseline, Count candidate);

// One-sided: the chance that `higher` has as many of all the hits as it does, if the rates are equal.
double p_of_no_higher_rate(Count higher, Count lower);

// Which tests are significant, such that the chance of any false alarm among them is at most `alpha` (Holm).
std::vector<bool> significant(const std::vector<double>& p_values, double alpha);

}  // namespace clrig
