// The statistical tests and estimators behind clrig's verdicts. docs/method.md gives the reasons for them.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace clrig {

// Needs at least one value.
double median(std::vector<double> values);

// The median distance from the median, scaled to estimate the standard deviation of normal values.
double median_deviation(std::vector<double> values);
// For normal values: the standard deviation over the median distance from the median.
inline constexpr double median_deviation_scale = 1.4826;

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

// The one-sided Mann-Whitney p: the chance that `n` values exceed `m` others in at most `wins` pairs. For
// large samples it is an upper bound, which stays close far into the tail.
double p_of_so_few_wins(std::size_t wins, std::size_t n, std::size_t m);

// The 20% trimmed mean of at least three independent log ratios, with Tukey and McLaughlin's t test on it.
Shift typical_shift(std::vector<double> logs, double confidence);

// The standard deviation of the logarithms within samples, by a measure that outliers do not move.
double spread_within(const std::vector<std::vector<double>>& samples);

// The same by the usual formula, which counts outliers in full. Some sample must have two values or more.
double deviation_of_logs(const std::vector<std::vector<double>>& samples);

// The two-sided p of Student's t on the logarithms. It is 1 if either side has under three values.
double p_of_equal_log_means(const std::vector<double>& baseline, const std::vector<double>& candidate);

// The shift's interval, widened if need be to allow for this standard error in the log of its ratio.
std::optional<Interval> widened(const Shift& shift, double error, double confidence);

// The two-sided p of an estimate that lies this many standard errors from zero.
double p_of_standard_errors(double errors);
// How many standard errors an estimate must lie from zero to give this two-sided p.
double standard_errors_for(double p);
// The same by Student's t, for an error that is itself estimated.
double students_errors_for(double p, double degrees);

// The least number of trials on each side with which the Mann-Whitney test can give a p this low.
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

// The exact (Clopper-Pearson) confidence interval of a rate.
Interval interval_of_rate(Count count, double confidence);

// The one-sided upper bound by the same method.
double upper_bound_of(Count count, double confidence);

// The binomial probability of at least this many hits, if each trial has that chance.
double p_of_at_least(Count count, double chance);

// Two-sided, from Fisher's exact test.
double p_of_equal_rates(Count baseline, Count candidate);

// One-sided: the chance that `higher` has as many of all the hits as it does, if the rates are equal.
double p_of_no_higher_rate(Count higher, Count lower);

// Which tests are significant, such that the chance of any false alarm among them is at most `alpha` (Holm).
std::vector<bool> significant(const std::vector<double>& p_values, double alpha);

}  // namespace clrig
