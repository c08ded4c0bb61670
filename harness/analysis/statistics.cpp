#include "harness/analysis/statistics.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/hypergeometric.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace clrig {
namespace {

// Beyond this the exact recurrence loses digits, and the normal approximation is close.
constexpr std::size_t most_exact_pairs = 1600;

// P(U <= u) for each u up to half the pairs, when the samples do not differ and have no ties. Ties only
// narrow the distribution, so with them this errs toward finding no difference.
std::vector<double> lower_tail(std::size_t n, std::size_t m) {
  const std::size_t pairs = n * m;
  std::vector<double> tail((pairs / 2) + 1);
  if (pairs > most_exact_pairs) {
    const double spread = std::sqrt(static_cast<double>(pairs * (n + m + 1)) / 6);
    for (std::size_t u = 0; u < tail.size(); ++u) {
      tail[u] = std::erfc(((static_cast<double>(pairs) / 2) - static_cast<double>(u) - 0.5) / spread) / 2;
    }
    return tail;
  }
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

// The standard error of a median over that of a mean, for normal noise.
constexpr double median_inefficiency = 1.2533;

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

Shift shift_between(const std::vector<double>& baseline, const std::vector<double>& candidate,
                    double confidence) {
  std::vector<double> logs;
  for (const double before : baseline) {
    for (const double after : candidate) logs.push_back(std::log(after / before));
  }
  std::ranges::sort(logs);
  const auto tail = lower_tail(baseline.size(), candidate.size());

  const auto ties = std::ranges::equal_range(logs, 0.0);
  const auto rarer = std::min(ties.begin() - logs.begin(), logs.end() - ties.end());
  const std::size_t u = static_cast<std::size_t>(rarer) + ((ties.size() + 1) / 2);
  Shift shift{.ratio = std::exp(median(logs)),
              .p = u < tail.size() ? std::min(1.0, 2 * tail[u]) : 1,
              .least_p = std::min(1.0, 2 * tail[0])};

  // The allowance is for rounding: with three a side the tail is exactly 5%.
  const auto outside =
      static_cast<std::size_t>(std::ranges::upper_bound(tail, ((1 - confidence) / 2) + 1e-12) - tail.begin());
  if (outside > 0) shift.interval = {std::exp(logs[outside - 1]), std::exp(logs[logs.size() - outside])};
  return shift;
}

double p_of_so_few_wins(std::size_t wins, std::size_t n, std::size_t m) {
  if (2 * wins >= n * m) return 1;
  if (n * m <= most_exact_pairs) return lower_tail(n, m)[wins];
  const auto size = static_cast<double>(n);
  // The count of wins has lighter tails than a normal one.
  const double distance = (static_cast<double>(n * m) / 2) - static_cast<double>(wins);
  const double normal = -6 * distance * distance / static_cast<double>(n * m * (n + m + 1));
  // Each ordering with so few wins has a unit cube of its own in a simplex of this volume.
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
  std::vector<double> gaps;
  for (const auto& sample : samples) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) gaps.push_back(std::abs(std::log(sample[i] / sample[j])));
    }
  }
  // The median gap between two normal values, in standard deviations.
  constexpr double normal_gap = 0.9539;
  return gaps.empty() ? 0 : median(std::move(gaps)) / normal_gap;
}

AmongRuns place_among(const std::vector<std::vector<double>>& earlier, const std::vector<double>& candidate,
                      double confidence) {
  std::vector<double> centres;
  centres.reserve(earlier.size());
  for (const auto& run : earlier) centres.push_back(std::log(median(run)));
  const auto runs = static_cast<double>(centres.size());
  const double mean = std::accumulate(centres.begin(), centres.end(), 0.0) / runs;
  double squares = 0;
  for (const double centre : centres) squares += (centre - mean) * (centre - mean);
  const double noise = std::sqrt(squares / (runs - 1));

  // Runs may agree by luck, but a median is never steadier than its trials allow.
  const double least =
      median_inefficiency * spread_within(earlier) / std::sqrt(static_cast<double>(candidate.size()));
  const double error = std::max({noise, least, 1e-12}) * std::sqrt(1 + (1 / runs));
  const boost::math::students_t chance(
      static_cast<double>(std::max(centres.size(), runs_for_error_rate) - 1));
  const double distance = std::log(median(candidate)) - mean;
  const double reach = error * quantile(chance, (1 + confidence) / 2);
  return {noise,
          {std::exp(distance - reach), std::exp(distance + reach)},
          2 * cdf(chance, -std::abs(distance) / error),
          [=](double p) { return std::exp(error * quantile(complement(chance, p / 2))); }};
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
  const auto narrow = [](std::size_t count) { return static_cast<unsigned>(count); };
  const boost::math::hypergeometric chance(narrow(higher.hits + lower.hits), narrow(higher.of),
                                           narrow(higher.of + lower.of));
  return std::min(1.0, cdf(complement(chance, narrow(higher.hits))) + pdf(chance, narrow(higher.hits)));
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
