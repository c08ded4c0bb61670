// The tests behind `compare`. docs/method.md says why these.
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

// One-sided, from the same test: the chance that `n` values win so few of their pairs with `m` others. For
// large samples it is an upper bound, which stays close far into the tail.
double p_of_so_few_wins(std::size_t wins, std::size_t n, std::size_t m);

// Of at least three logarithms of ratios, each one observation: their 20% trimmed mean, and Tukey and
// McLaughlin's t on it.
Shift typical_shift(std::vector<double> logs, double confidence);

// The standard deviation of the logarithms within samples, by a measure that outliers do not move.
double spread_within(const std::vector<std::vector<double>>& samples);

// The same by the usual formula, which counts outliers in full. It takes some sample of two values or more.
double deviation_of_logs(const std::vector<std::vector<double>>& samples);

// Two-sided, from Student's t on the logarithms. It is 1 with under three values a side.
double p_of_equal_log_means(const std::vector<double>& baseline, const std::vector<double>& candidate);

// The shift's interval, widened to hold that of its ratio with this standard error in the logarithm.
std::optional<Interval> widened(const Shift& shift, double error, double confidence);

// Two-sided, for an estimate that lies so many standard errors from zero.
double p_of_standard_errors(double errors);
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
