#include "harness/analysis/history/unconfirmed.hpp"

#include <algorithm>
#include <cmath>

#include "harness/model/thresholds.hpp"

namespace clrig::history {
namespace {

// A step with more runs than this on both sides is left to the rank tests.
constexpr std::size_t most_unproved_runs = 12;
// A level that lasts this long is no outlier.
constexpr std::size_t runs_for_level = 3;

// What is assumed of a kind of metric until its runs show otherwise.
struct Assumptions {
  // The standard deviation between runs.
  double noise;
  // A change by this factor is never attributed to noise, unless many runs show that much noise.
  double gross_factor;
};
constexpr Assumptions ordinary_metric{0.05, 1.6};
constexpr Assumptions erratic_metric{0.15, 3};

class SplitSearch {
 public:
  SplitSearch(const Stretch& stretch, const Scale& scale, Verdict verdict, double level)
      : stretch_(&stretch),
        scale_(&scale),
        assumed_(is_erratic(scale.measure->metric) ? erratic_metric : ordinary_metric),
        sign_((verdict == Verdict::better) == (scale.measure->better == Better::higher) ? 1 : -1) {
    // The assumption counts for as much as three runs, and a median of differences for 40% of its runs.
    constexpr double assumed_weight = 3;
    constexpr double least_degrees = 8;
    const SeriesValues& values = stretch.values;
    // With three runs, the median difference is half of any step among them, so it gets no weight.
    const double weight = values.size() > 3 ? 0.4 * real(values.size() - 2) : 0;
    measured_noise_ = noise_of(values);
    noise_ =
        std::sqrt(((assumed_weight * std::pow(assumed_.noise, 2)) + (weight * std::pow(measured_noise_, 2))) /
                  (assumed_weight + weight));
    noise_ = std::max(noise_, stretch.spread);
    errors_ = students_errors_for(level, least_degrees + weight);
  }

  // With `gross_only`, a smaller change is passed over however steady the runs are.
  void consider(Split split, bool gross_only) {
    const SeriesValues& values = stretch_->values;
    const SeriesValues before = slice(values, split.first, split.before_end);
    const SeriesValues after = slice(values, split.cut, values.size());
    const double level = median(before);
    const double step = sign_ * (median(after) - level);
    const double error = std::sqrt(variance_of(before) + variance_of(after));
    const double gross = gross_step(error);
    if (step <= (gross_only ? gross : std::min(gross, errors_ * noise_ * error))) return;
    if (sign_ * (after.back() - level) < step / 2 ||
        !scale_->matters(std::exp(sign_ * step), std::exp(level)))
      return;
    // Splits are ranked by means, which unlike medians are furthest apart at the true place.
    const double clarity = sign_ * (mean_of(after) - mean_of(before)) /
                           std::sqrt((1 / real(before.size())) + (1 / real(after.size())));
    if (best_ && clarity <= clearest_) return;
    clearest_ = clarity;
    best_ = split;
  }

  [[nodiscard]] const std::optional<Split>& best() const { return best_; }

 private:
  // The variance of the runs' median, relative to that of one run.
  [[nodiscard]] double variance_of(const SeriesValues& runs) const {
    return std::min(1.0, stretch_->inflation * (runs.size() > 2 ? 1.4 : 1) / real(runs.size()));
  }

  [[nodiscard]] double gross_step(double error) const {
    constexpr std::size_t runs_for_noise = 10;
    constexpr double least_errors = 3;
    const bool noise_is_known = stretch_->values.size() >= runs_for_noise;
    return std::max(std::log(assumed_.gross_factor),
                    noise_is_known ? least_errors * measured_noise_ * error : 0);
  }

  const Stretch* stretch_;
  const Scale* scale_;
  Assumptions assumed_;
  double sign_;
  double measured_noise_ = 0;
  double noise_ = 0;
  // How many standard errors a change must be.
  double errors_ = 0;
  std::optional<Split> best_;
  double clearest_ = 0;
};

}  // namespace

std::optional<Split> find_unconfirmed(const Stretch& stretch, const Scale& scale, Verdict verdict,
                                      double level) {
  const std::size_t runs = stretch.values.size();
  const std::size_t first_recent = runs - std::min(runs - 1, most_unproved_runs);
  // The splits overlap so much that they are worth only a few independent tests.
  constexpr double independent_tests = 2;
  SplitSearch search(stretch, scale, verdict, level / independent_tests);
  for (std::size_t cut = first_recent; cut < runs; ++cut)
    search.consider({cut - std::min(cut, widest), cut, cut}, false);
  if (verdict != Verdict::worse) return search.best();

  // A fall soon after the series began. The first run alone may be an outlier.
  for (std::size_t cut = 1; stretch.from_start && cut < std::min(first_recent, most_unproved_runs + 1); ++cut)
    search.consider({0, cut, cut}, cut == 1);
  if (search.best()) return search.best();
  // A fall from a gain that was not proved either.
  for (std::size_t cut = std::max(first_recent, runs_for_level + 1); cut < runs; ++cut)
    search.consider({cut - runs_for_level, cut, cut}, true);
  if (search.best()) return search.best();
  // A drift, which is twice as large from end to end as between any two halves.
  if (const std::size_t third = runs / 3; third > 0)
    search.consider({0, third, runs - std::min(third, runs_for_level)}, false);
  return search.best();
}

}  // namespace clrig::history
