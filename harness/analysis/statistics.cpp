#include "harness/analysis/statistics.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/hypergeometric.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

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

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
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

double p_of_equal_rates(Count baseline, Count candidate) {
  const auto narrow = [](std::size_t count) { return static_cast<unsigned>(count); };
  const boost::math::hypergeometric chance(narrow(baseline.hits + candidate.hits), narrow(candidate.of),
                                           narrow(baseline.of + candidate.of));
  const unsigned hits = narrow(candidate.hits);
  const double at_least = cdf(complement(chance, hits)) + pdf(chance, hits);
  return std::min(1.0, 2 * std::min(cdf(chance, hits), at_least));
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
