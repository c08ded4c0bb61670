#include "harness/analysis/fleet/peer_ranking.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig::fleet {
namespace {

// A few devices cannot show how much healthy ones differ, so this prior spread counts as that many devices.
constexpr double assumed_spread = 0.04;
constexpr double assumed_devices = 5;
// However many devices there are, their tails are assumed as heavy as Student's t with this many degrees.
constexpr double most_degrees = 30;
// A device within this many standard deviations joins the reference set.
constexpr double inclusion_limit = 2.5;

// For normal values: the share of the information that a median deviation keeps, and the variance of a median
// of a few over that of their mean.
constexpr double deviation_efficiency = 0.37;
constexpr double median_variance = 1.4;

double square(double value) {
  return value * value;
}

// The standard deviation of one device's trials, estimated from pairs of nearby trials.
double trial_noise(const std::vector<DeviceSample>& samples) {
  std::vector<double> gaps;
  for (const auto& [scores, bounded] : samples) {
    for (std::size_t i = 1; i < scores.size(); ++i) {
      gaps.push_back(std::abs(scores[i] - scores[i - 1]));
      if (i > 1) gaps.push_back(std::abs(scores[i] - scores[i - 2]));
    }
  }
  return gaps.empty() ? 0 : median(std::move(gaps)) * median_deviation_scale / std::numbers::sqrt2;
}

// The devices that the others are measured against.
struct ReferenceSet {
  std::size_t size = 0;
  double centre = 0;
  double spread = 0;
  // The standard error of a further device's gap.
  double error = 0;
  double degrees = 0;
};

// `floor` is the variance that trials alone give a device's median.
ReferenceSet reference_of(const std::vector<double>& medians, double floor) {
  ReferenceSet reference{medians.size(), median(medians), median_deviation(medians)};
  const auto size = static_cast<double>(reference.size);
  const double weight = deviation_efficiency * (size - 1);
  const double variance =
      ((assumed_devices * (square(assumed_spread) + floor)) + (weight * square(reference.spread))) /
      (assumed_devices + weight);
  reference.error = std::sqrt(std::max(variance, floor) * (1 + (1 / size)));
  reference.degrees = std::min(assumed_devices + weight, most_degrees);
  return reference;
}

// Grows the set from the fastest third, so that slow devices cannot hide each other by joining it.
ReferenceSet find_reference(std::vector<double> medians, double floor, const OutlierThreshold& threshold) {
  std::ranges::sort(medians, std::greater{});
  std::size_t size = (medians.size() + 2) / 3;
  // One device may just be lucky.
  if (size == 1 && (!threshold.gross || medians[0] - medians[1] < *threshold.gross)) size = 2;
  while (true) {
    const ReferenceSet reference = reference_of({medians.data(), medians.data() + size}, floor);
    const double least = reference.centre - (inclusion_limit * reference.error);
    const auto within =
        static_cast<std::size_t>(std::ranges::count_if(medians, [&](double one) { return one >= least; }));
    if (within <= size) return reference;
    size = within;
  }
}

// The chance that trials like the peers' would rank as low as `own` plus `lift`. `peers` is sorted.
double p_of_ranks(const std::vector<double>& own, double lift, const std::vector<double>& peers) {
  double wins = 0;
  for (const double score : own) {
    const auto ties = std::ranges::equal_range(peers, score + lift);
    wins += static_cast<double>(ties.begin() - peers.begin()) + (static_cast<double>(ties.size()) / 2);
  }
  return p_of_so_few_wins(static_cast<std::size_t>(std::ceil(wins)), own.size(), peers.size());
}

// The least gaps at which a device differs from the others significantly, and grossly.
struct GapLimits {
  double plain;
  double gross;
  // An offset that a healthy device may have in all its trials, which the rank test would not allow for.
  double lift;

  [[nodiscard]] double lower() const { return std::min(plain, gross); }
};

Rank rank_of(const DeviceSample& sample, double gap, const GapLimits& gap_limits,
             const std::vector<double>& peers, const OutlierThreshold& threshold) {
  if (sample.scores.size() < least_trials) return Rank::untested;
  if (sample.bounded || gap <= gap_limits.lower()) return Rank::ordinary;
  if (p_of_ranks(sample.scores, gap_limits.lift, peers) <= threshold.level) return Rank::behind;
  const double p = p_of_ranks(sample.scores, 0, peers);
  // The rest handles so few trials that the rank test can barely reach the level, if at all.
  const double least = p_of_so_few_wins(0, sample.scores.size(), peers.size());
  constexpr double most_p = 0.012;
  constexpr double near_least = 50;
  if (p > std::max(least, std::min(most_p, near_least * least))) return Rank::ordinary;
  // Two slow trials of three make a slow median, so its better trials must be well behind too.
  std::vector<double> sorted = sample.scores;
  std::ranges::sort(sorted);
  const double upper_gap = gap - (sorted[3 * sorted.size() / 4] - median(sorted));
  return gap > gap_limits.gross && upper_gap > threshold.gross.value_or(0) / 2 ? Rank::behind : Rank::suspect;
}

}  // namespace

PeerRanking ranking_of(const std::vector<DeviceSample>& samples, const OutlierThreshold& threshold) {
  const auto medians = map_to_vector(samples, [](const DeviceSample& one) { return median(one.scores); });
  const auto sizes =
      map_to_vector(samples, [](const auto& one) { return static_cast<double>(one.scores.size()); });
  const double usual_size = median(sizes);
  const double noise = median_variance * square(trial_noise(samples));
  const ReferenceSet reference = find_reference(medians, noise / usual_size, threshold);

  const double plain_errors = students_errors_for(2 * threshold.level, reference.degrees);
  // Only about half the metrics have a gross gap, so they get twice the share.
  const double gross_errors = standard_errors_for(4 * threshold.level);
  const auto gap_limits_for = [&](double size) {
    const double error =
        std::sqrt(square(reference.error) + (noise * std::max(0.0, (1 / size) - (1 / usual_size))));
    return GapLimits{std::max(threshold.margin, plain_errors * error),
                     std::max({threshold.margin, threshold.gross.value_or(HUGE_VAL), gross_errors * error}),
                     std::min(reference.spread, assumed_spread)};
  };

  PeerRanking ranking{.centre = reference.centre, .spread = reference.spread, .error = reference.error};
  std::vector<double> peers;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (reference.centre - medians[i] > gap_limits_for(sizes[i]).lower()) continue;
    ++ranking.peers;
    append_all(peers, samples[i].scores);
  }
  std::ranges::sort(peers);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double gap = reference.centre - medians[i];
    ranking.positions.push_back({gap, rank_of(samples[i], gap, gap_limits_for(sizes[i]), peers, threshold)});
  }

  const auto trials = static_cast<std::size_t>(usual_size);
  const GapLimits usual = gap_limits_for(usual_size);
  const std::size_t others = peers.size() - (ranking.peers == samples.size() ? trials : 0);
  const double reach = p_of_so_few_wins(0, trials, others) <= threshold.level ? usual.lower() : usual.gross;
  if (trials >= least_trials && std::isfinite(reach)) ranking.reach = reach;
  return ranking;
}

}  // namespace clrig::fleet
