#include "harness/stats/statistics.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/hypergeometric.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace clrig {
namespace {

// Beyond this many pairs the exact recurrence loses digits, and the normal approximation is close.
constexpr std::size_t most_exact_pairs = 1600;

// P(U <= u) for each u up to half the pairs, when the samples do not differ and have no ties. Ties only
// narrow the distribution, so with them this errs toward finding no difference.
std::vector<double> lower_tail(std::size_t n, std::size_t m) {
  const std::size_t pairs = n * m;
  std::vector<double> tail((pairs / 2) + 1);
  // The orderings with each U are the coefficients of the product of (1 - q^(m+i)) / (1 - q^i).
  std::vector<long double> ways(tail.size());
  ways[0] = 1;
  long double orderings = 1;
  for (std::size_t i = 1; i <= n; ++i) {
    for (std::size_t u = ways.size(); u-- > m + i;) ways[u] -= ways[u - m - i];
    for (std::size_t u = i; u < ways.size(); ++u) ways[u] += ways[u - i];
    orderings = orderings * static_cast<long double>(m + i) / static_cast<long double>(i);
  }
  std::partial_sum(ways.begin(), ways.end(), ways.begin());
  std::ranges::transform(ways, tail.begin(),
                         [&](long double count) { return static_cast<double>(count / orderings); });
  return tail;
}

// lower_tail() for samples of any size. Large ones use the normal approximation instead of a table.
class Tail {
 public:
  Tail(std::size_t n, std::size_t m)
      : pairs_(n * m),
        spread_(std::sqrt(static_cast<double>(pairs_) * static_cast<double>(n + m + 1) / 6)),
        exact_(pairs_ > most_exact_pairs ? std::vector<double>() : lower_tail(n, m)) {}

  [[nodiscard]] std::size_t size() const { return (pairs_ / 2) + 1; }
  [[nodiscard]] double at(std::size_t u) const {
    if (!exact_.empty()) return exact_[u];
    return std::erfc(((static_cast<double>(pairs_) / 2) - static_cast<double>(u) - 0.5) / spread_) / 2;
  }

 private:
  std::size_t pairs_;
  double spread_;
  std::vector<double> exact_;
};

// Binary search for the first number under `end` that satisfies `holds`, or `end` if none does.
std::uint64_t first_where(std::uint64_t end, auto holds) {
  std::uint64_t first = 0;
  while (first < end) {
    const std::uint64_t middle = std::midpoint(first, end);
    if (holds(middle)) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

// Up to this many ratios, listing them all is quicker than searching among them.
constexpr std::size_t most_listed_ratios = 10'000;

// How many of the ratios of a value in `over` to one in `under` are at most `limit`. Both are sorted.
std::size_t ratios_up_to(double limit, const std::vector<double>& over, const std::vector<double>& under) {
  std::size_t count = 0;
  std::size_t too_small = 0;
  for (const double value : over) {
    while (too_small < under.size() && value / under[too_small] > limit) ++too_small;
    count += under.size() - too_small;
  }
  return count;
}

// The ratio with that rank, from 0. Positive doubles sort like their bit patterns, so a binary search of 63
// steps finds it exactly.
double ratio_ranked(std::size_t rank, auto count_up_to) {
  return std::bit_cast<double>(first_where(std::bit_cast<std::uint64_t>(HUGE_VAL), [&](std::uint64_t bits) {
    return count_up_to(std::bit_cast<double>(bits)) > rank;
  }));
}

// The ratios of each candidate value to each baseline value, in order. Those of large samples are never
// listed.
class Ratios {
 public:
  Ratios(std::vector<double> baseline, std::vector<double> candidate)
      : baseline_(std::move(baseline)), candidate_(std::move(candidate)) {
    std::ranges::sort(baseline_);
    std::ranges::sort(candidate_);
    if (size() > most_listed_ratios) return;
    listed_.reserve(size());
    for (const double before : baseline_) {
      for (const double after : candidate_) listed_.push_back(after / before);
    }
    std::ranges::sort(listed_);
  }

  [[nodiscard]] std::size_t size() const { return baseline_.size() * candidate_.size(); }
  [[nodiscard]] std::size_t up_to(double limit) const { return ratios_up_to(limit, candidate_, baseline_); }
  [[nodiscard]] double log_at(std::size_t rank) const {
    if (!listed_.empty()) return std::log(listed_[rank]);
    return std::log(ratio_ranked(rank, [&](double limit) { return up_to(limit); }));
  }

 private:
  std::vector<double> baseline_;
  std::vector<double> candidate_;
  std::vector<double> listed_;
};

// The median of the gaps between the logarithms of two values of one sample, without listing them.
double median_gap_among(std::vector<std::vector<double>> samples, std::size_t gaps) {
  // A sample's ratios to itself are its gaps, their inverses, and a 1 for each value.
  std::size_t below = gaps;
  for (auto& sample : samples) {
    std::ranges::sort(sample);
    below += sample.size();
  }
  const auto gap_at = [&](std::size_t rank) {
    return std::log(ratio_ranked(below + rank, [&](double limit) {
      std::size_t count = 0;
      for (const auto& sample : samples) count += ratios_up_to(limit, sample, sample);
      return count;
    }));
  };
  return std::midpoint(gap_at((gaps - 1) / 2), gap_at(gaps / 2));
}

double mean_of_logs(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return sum / static_cast<double>(values.size());
}

double log_of_choices(std::size_t of, std::size_t chosen) {
  const auto log_factorial = [](std::size_t n) { return std::lgamma(static_cast<double>(n) + 1); };
  return log_factorial(of) - log_factorial(chosen) - log_factorial(of - chosen);
}

// Boost factorises counts beyond its table of factorials, which takes too long for a fleet's.
constexpr std::size_t most_tabled_trials = 170;

double hypergeometric_tail(Count higher, Count lower) {
  const std::size_t hits = higher.hits + lower.hits;
  const double log_all = log_of_choices(higher.of + lower.of, hits);
  double p = 0;
  for (std::size_t own = higher.hits; own <= std::min(hits, higher.of); ++own) {
    const double term =
        std::exp(log_of_choices(higher.of, own) + log_of_choices(lower.of, hits - own) - log_all);
    p += term;
    const bool past_the_peak = own * lower.of > (hits - own) * higher.of;
    if (past_the_peak && term <= p * 1e-12) break;
  }
  return std::min(1.0, p);
}

}  // namespace

double median(std::vector<double> values) {
  const auto upper = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : std::midpoint(*std::max_element(values.begin(), upper), *upper);
}

double median_deviation(std::vector<double> values) {
  const double centre = median(values);
  for (double& value : values) value = std::abs(value - centre);
  return median_deviation_scale * median(std::move(values));
}

Shift shift_between(const std::vector<double>& baseline, const std::vector<double>& candidate,
                    double confidence) {
  const Ratios ratios(baseline, candidate);
  const Tail tail(baseline.size(), candidate.size());
  const std::size_t pairs = ratios.size();

  const std::size_t losses = ratios.up_to(std::nextafter(1.0, 0.0));
  const std::size_t wins = pairs - ratios.up_to(1);
  const std::size_t u = std::min(losses, wins) + ((pairs - losses - wins + 1) / 2);
  Shift shift{.ratio = std::exp(std::midpoint(ratios.log_at((pairs - 1) / 2), ratios.log_at(pairs / 2))),
              .p = u < tail.size() ? std::min(1.0, 2 * tail.at(u)) : 1,
              .least_p = std::min(1.0, 2 * tail.at(0))};

  // The 1e-12 allows for rounding: with three trials a side the tail is exactly 5%.
  const std::size_t outside = first_where(
      tail.size(), [&](std::size_t rank) { return tail.at(rank) > ((1 - confidence) / 2) + 1e-12; });
  if (outside > 0)
    shift.interval = {std::exp(ratios.log_at(outside - 1)), std::exp(ratios.log_at(pairs - outside))};
  return shift;
}

double p_of_so_few_wins(std::size_t wins, std::size_t n, std::size_t m) {
  if (2 * wins >= n * m) return 1;
  if (n * m <= most_exact_pairs) return lower_tail(n, m)[wins];
  const auto size = static_cast<double>(n);
  // The count of wins has lighter tails than a normal one.
  const double distance = (static_cast<double>(n * m) / 2) - static_cast<double>(wins);
  const double normal = -6 * distance * distance / static_cast<double>(n * m * (n + m + 1));
  // A second bound: each ordering with so few wins has its own unit cube inside a simplex of this volume.
  const double simplex = (size * std::log(static_cast<double>(wins) + (size * (size + 1) / 2))) -
                         (2 * std::lgamma(size + 1)) - log_of_choices(n + m, n);
  return std::exp(std::min(normal, simplex));
}

Shift typical_shift(std::vector<double> logs, double confidence) {
  std::ranges::sort(logs);
  const std::size_t cut = logs.size() / 5;
  const auto kept = std::span(logs).subspan(cut, logs.size() - (2 * cut));
  const auto size = static_cast<double>(kept.size());
  const double mean = std::accumulate(kept.begin(), kept.end(), 0.0) / size;
  for (double& log : logs) log = std::clamp(log, kept.front(), kept.back());
  const double centre = std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
  double squares = 0;
  for (const double log : logs) squares += (log - centre) * (log - centre);
  const double error = std::max(std::sqrt(squares / (size * (size - 1))), 1e-12);
  const boost::math::students_t chance(size - 1);
  const double reach = error * quantile(chance, (1 + confidence) / 2);
  return {std::exp(mean), Interval{std::exp(mean - reach), std::exp(mean + reach)},
          2 * cdf(chance, -std::abs(mean) / error), 0};
}

double spread_within(const std::vector<std::vector<double>>& samples) {
  // The median gap between two normal values, in standard deviations.
  constexpr double normal_gap = 0.9539;
  std::size_t count = 0;
  for (const auto& sample : samples) count += sample.size() * (sample.size() - 1) / 2;
  if (count > most_listed_ratios) return median_gap_among(samples, count) / normal_gap;

  std::vector<double> gaps;
  for (const auto& sample : samples) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) gaps.push_back(std::abs(std::log(sample[i] / sample[j])));
    }
  }
  return gaps.empty() ? 0 : median(std::move(gaps)) / normal_gap;
}

double deviation_of_logs(const std::vector<std::vector<double>>& samples) {
  double squares = 0;
  double degrees = 0;
  for (const auto& sample : samples) {
    const double mean = mean_of_logs(sample);
    for (const double value : sample) squares += std::pow(std::log(value) - mean, 2);
    degrees += static_cast<double>(sample.size()) - 1;
  }
  return std::sqrt(squares / degrees);
}

double p_of_equal_log_means(const std::vector<double>& baseline, const std::vector<double>& candidate) {
  const auto n = static_cast<double>(baseline.size());
  const auto m = static_cast<double>(candidate.size());
  if (std::min(n, m) < 3) return 1;
  const double error =
      std::max(deviation_of_logs({baseline, candidate}) * std::sqrt((1 / n) + (1 / m)), 1e-12);
  return 2 * cdf(boost::math::students_t(n + m - 2),
                 -std::abs(mean_of_logs(candidate) - mean_of_logs(baseline)) / error);
}

std::optional<Interval> widened(const Shift& shift, double error, double confidence) {
  if (!shift.interval) return std::nullopt;
  const double reach = std::exp(error * standard_errors_for(1 - confidence));
  return Interval{std::min(shift.interval->low, shift.ratio / reach),
                  std::max(shift.interval->high, shift.ratio * reach)};
}

double p_of_standard_errors(double errors) {
  return std::erfc(std::abs(errors) / std::numbers::sqrt2);
}

double standard_errors_for(double p) {
  return std::numbers::sqrt2 * boost::math::erfc_inv(p);
}

double students_errors_for(double p, double degrees) {
  return quantile(complement(boost::math::students_t(degrees), p / 2));
}

int trials_to_reach(double p) {
  double orderings = 2;
  int trials = 1;
  for (; 2 / orderings > p; ++trials) orderings *= 2.0 * ((2 * trials) + 1) / (trials + 1);
  return trials;
}

Interval interval_of_rate(Count count, double confidence) {
  const auto hits = static_cast<double>(count.hits);
  const auto of = static_cast<double>(count.of);
  const double tail = (1 - confidence) / 2;
  return {boost::math::binomial::find_lower_bound_on_p(of, hits, tail),
          boost::math::binomial::find_upper_bound_on_p(of, hits, tail)};
}

double upper_bound_of(Count count, double confidence) {
  return interval_of_rate(count, (2 * confidence) - 1).high;
}

double p_of_at_least(Count count, double chance) {
  if (count.hits == 0) return 1;
  return boost::math::ibeta(static_cast<double>(count.hits), static_cast<double>(count.of - count.hits + 1),
                            chance);
}

double p_of_equal_rates(Count baseline, Count candidate) {
  return std::min(
      1.0, 2 * std::min(p_of_no_higher_rate(baseline, candidate), p_of_no_higher_rate(candidate, baseline)));
}

double p_of_no_higher_rate(Count higher, Count lower) {
  if (higher.hits == 0 || lower.of == 0) return 1;
  // The usual case, for which Boost is slow.
  if (lower.hits == 0) {
    double p = 1;
    for (std::size_t hit = 0; hit < higher.hits; ++hit)
      p *= Count{higher.of - hit, higher.of + lower.of - hit}.rate();
    return p;
  }
  if (higher.of + lower.of > most_tabled_trials) return hypergeometric_tail(higher, lower);
  const auto to_unsigned = [](std::size_t count) { return static_cast<unsigned>(count); };
  const boost::math::hypergeometric chance(to_unsigned(higher.hits + lower.hits), to_unsigned(higher.of),
                                           to_unsigned(higher.of + lower.of));
  return std::min(1.0,
                  cdf(complement(chance, to_unsigned(higher.hits))) + pdf(chance, to_unsigned(higher.hits)));
}

std::vector<bool> significant(const std::vector<double>& p_values, double alpha) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return p_values[i]; });
  std::vector<bool> result(p_values.size());
  std::size_t left = order.size();
  for (const std::size_t i : order) {
    if (p_values[i] > alpha / static_cast<double>(left--)) break;
    result[i] = true;
  }
  return result;
}

}  // namespace clrig
