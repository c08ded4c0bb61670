#include "harness/analysis/history/segmentation.hpp"

#include <boost/math/distributions/normal.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/analysis/history/unconfirmed.hpp"

namespace clrig::history {
namespace {

// Consecutive runs that one straight line fits.
struct Segment {
  std::size_t first;
  std::size_t end;
  // The change in the logarithm from one run to the next.
  double slope = 0;
};

// A segment's values with its slope removed, as they would be at the place `at`.
SeriesValues detrended(const SeriesValues& values, Segment segment, double at) {
  SeriesValues moved = slice(values, segment.first, segment.end);
  for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += segment.slope * (at - real(segment.first + i));
  return moved;
}

// The median slope between runs that are at least a third of the segment apart (after Theil).
double slope_of(const SeriesValues& values, Segment segment) {
  const std::size_t runs = segment.end - segment.first;
  SeriesValues slopes;
  for (const std::size_t gap : {runs / 3, runs / 2, 2 * runs / 3}) {
    for (std::size_t i = segment.first; i + gap < segment.end; ++i)
      slopes.push_back((values[i + gap] - values[i]) / real(gap));
  }
  return median(slopes);
}

// Two-sided, from the Mann-Kendall test. Ties and the normal approximation both err toward no trend.
double p_of_no_trend(const SeriesValues& values, Segment segment) {
  std::int64_t lead = 0;
  for (std::size_t i = segment.first; i < segment.end; ++i)
    lead += rises_less_falls(values, {i, i + 1, segment.end});
  const double runs = real(segment.end - segment.first);
  const boost::math::normal chance(0, std::sqrt(runs * (runs - 1) * ((2 * runs) + 5) / 18));
  return 2 * cdf(chance, 1 - std::abs(static_cast<double>(lead)));
}

// The scatter of the values around their segments.
struct Scatter {
  double spread = 0;
  // How many runs are worth one independent run. Over 1 if the noise is autocorrelated.
  double inflation = 1;
};

// Tests the size of the slope, since ranks cannot tell a fall by half from a smooth swing of one percent.
bool slope_exceeds_noise(Segment segment, Scatter scatter, double most_p) {
  if (scatter.inflation == 1) return true;
  const double runs = real(segment.end - segment.first);
  // The variance of a fitted line's rise, which stops growing once the whole segment is one swing.
  const double variance = std::min(12 * scatter.inflation / runs, 6.0);
  const boost::math::normal chance(0, scatter.spread * std::sqrt(variance));
  return 2 * cdf(chance, -std::abs(segment.slope * runs)) <= most_p;
}

// Whether the values still jump at a cut once the slope is taken out.
bool jumps_at(const SeriesValues& values, std::size_t cut, Segment segment, double noise) {
  constexpr std::size_t near = 5;
  const RunWindow window = within(around(cut, near, near), segment.first, segment.end);
  const double before = median(detrended(values, {window.first, cut, segment.slope}, 0));
  const double after = median(detrended(values, {cut, window.end, segment.slope}, 0));
  return std::abs(after - before) > 4 * noise;
}

bool is_sloped(const SeriesValues& values, Segment segment, Scatter scatter, double most_p) {
  // The segment's ends were chosen from the data, among about this many possibilities.
  const double runs = real(values.size());
  const double choices = (segment.first > 0 ? runs : 1) * (segment.end < values.size() ? runs : 1);
  return slope_exceeds_noise(segment, scatter, most_p / choices) && p_of_no_trend(values, segment) <= most_p;
}

// On the scale of a log-likelihood, but by absolute distances, so that outliers weigh little.
double misfit_of(const SeriesValues& values, Segment segment, double noise) {
  const SeriesValues level = detrended(values, segment, 0);
  const double middle = median(level);
  double sum = 0;
  for (const double value : level) sum += std::abs(value - middle);
  return sum / (1.25 * noise);
}

// A drift shows as a staircase of cuts. This finds the partition that fits best for its number of parameters
// (Schwarz's criterion), in which a line with a significant slope may replace several stairs.
std::vector<Segment> segments_of(const TimeSeries& time_series, Places ends, double most_p, Scatter scatter) {
  constexpr std::size_t runs_for_slope = 10;
  const SeriesValues& values = time_series.values;
  const double noise = noise_of(values);
  const double parameter = std::log(real(values.size())) / 2;
  ends.insert(ends.begin(), 0);
  ends.push_back(values.size());
  struct Partition {
    double cost = 0;
    std::vector<Segment> segments;
  };
  std::vector<Partition> best(ends.size());
  for (std::size_t to = 1; to < ends.size(); ++to) {
    best[to].cost = HUGE_VAL;
    const auto consider = [&](std::size_t from, Segment segment) {
      // The parameters are a level, any slope, and the place unless a change of driver fixes it.
      const bool given = from == 0 || std::ranges::binary_search(time_series.upgrades, segment.first);
      const int parameters = 1 + (segment.slope != 0 ? 1 : 0) + (given ? 0 : 2);
      const double cost = best[from].cost + misfit_of(values, segment, noise) + (parameters * parameter);
      if (cost >= best[to].cost) return;
      if (segment.slope != 0 && !is_sloped(values, segment, scatter, most_p)) return;
      best[to] = {cost, best[from].segments};
      best[to].segments.push_back(segment);
    };
    consider(to - 1, {ends[to - 1], ends[to]});
    for (std::size_t from = 0; from < to; ++from) {
      Segment segment{ends[from], ends[to]};
      if (segment.end - segment.first < runs_for_slope) continue;
      segment.slope = slope_of(values, segment);
      const auto jumps = [&](std::size_t cut) { return jumps_at(values, cut, segment, noise); };
      if (std::none_of(&ends[from + 1], &ends[to], jumps)) consider(from, segment);
    }
  }
  return best.back().segments;
}

Move step_between(const SeriesValues& values, Segment before, Segment after) {
  // Beside a slope, distant runs are on another level.
  const auto reach = [](Segment segment) { return segment.slope == 0 ? widest : 12; };
  const RunWindow window = within(around(after.first, reach(before), reach(after)), before.first, after.end);
  const double at = real(window.cut) - 0.5;
  const Shift shift = shift_of_logs(detrended(values, {window.first, window.cut, before.slope}, at),
                                    detrended(values, {window.cut, window.end, after.slope}, at));
  if (before.slope == 0 && after.slope == 0) return {window, false, shift.ratio, shift.interval};
  // Where a slope only begins or ends, the two lines miss each other by chance. That is part of the trend.
  const bool bend = shift.p > std::max(shift.least_p, false_alarm_rate / real(widest)) ||
                    std::log(shift_in(values, window).ratio) * std::log(shift.ratio) <
                        std::pow(std::log(shift.ratio), 2) / 2;
  return {window, bend, shift.ratio, shift.interval};
}

Scatter scatter_of(const SeriesValues& values, const std::vector<Segment>& segments) {
  constexpr double median_size_of_normal = 0.6745;
  constexpr double most_correlation = 0.95;
  SeriesValues residuals;
  SeriesValues sizes;
  for (const Segment& segment : segments) {
    const SeriesValues level = detrended(values, segment, 0);
    const double middle = median(level);
    for (const double value : level) sizes.push_back(std::abs(residuals.emplace_back(value - middle)));
  }
  const double spread = median(sizes) / median_size_of_normal;
  if (spread == 0) return {spread};
  for (double& residual : residuals) residual = std::clamp(residual / spread, -2.5, 2.5);
  const double correlation =
      std::inner_product(residuals.begin() + 1, residuals.end(), residuals.begin(), 0.0) /
      std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  const double runs = real(values.size());
  if (correlation < 2 / std::sqrt(runs)) return {spread};
  // Each fitted segment has taken some of the correlation out, by about twice what one mean does.
  const double hidden = 2 * real(segments.size()) * (1 + (3 * correlation)) / runs;
  const double whole = std::min(correlation + hidden, most_correlation);
  return {spread, (1 + whole) / (1 - whole)};
}

// The cut between flat segments that autocorrelated noise explains best, if it explains any.
std::optional<std::size_t> weakest_cut(const TimeSeries& time_series, const std::vector<Segment>& segments,
                                       Scatter scatter, const AlphaBudget& alpha_budget) {
  const auto variance = [&](Segment segment) {
    return std::min(1.0, scatter.inflation / real(segment.end - segment.first));
  };
  const auto level = [&](Segment segment) {
    return median(slice(time_series.values, segment.first, segment.end));
  };
  std::optional<std::size_t> weakest;
  double worst = 1;
  for (std::size_t i = 1; i < segments.size(); ++i) {
    const Segment before = segments[i - 1];
    const Segment after = segments[i];
    if (before.slope != 0 || after.slope != 0) continue;
    const boost::math::normal chance(0, scatter.spread * std::sqrt(variance(before) + variance(after)));
    const double p = 2 * cdf(chance, -std::abs(level(after) - level(before)));
    const double most_p = std::ranges::binary_search(time_series.upgrades, after.first)
                              ? alpha_budget.upgrades / real(time_series.upgrades.size())
                              : alpha_budget.scan / real(time_series.values.size());
    if (p / most_p <= worst) continue;
    worst = p / most_p;
    weakest = after.first;
  }
  return weakest;
}

struct SegmentFit {
  std::vector<Segment> segments;
  // Whether any step or slope was attributed to autocorrelated noise.
  bool is_autocorrelated = false;
};

// The rank tests assume independent runs. If the residuals are autocorrelated, each cut and slope must also
// be significant against such noise.
SegmentFit fit_of(const TimeSeries& time_series, const AlphaBudget& alpha_budget) {
  Places cuts = find_cuts(time_series, alpha_budget);
  SegmentFit fit{segments_of(time_series, cuts, alpha_budget.trend, {})};
  const auto slopes = [](const std::vector<Segment>& segments) {
    return std::ranges::count_if(segments, [](const Segment& segment) { return segment.slope != 0; });
  };
  while (true) {
    const Scatter scatter = scatter_of(time_series.values, fit.segments);
    if (scatter.inflation == 1) return fit;
    const auto weakest = weakest_cut(time_series, fit.segments, scatter, alpha_budget);
    if (weakest) std::erase(cuts, *weakest);
    auto segments = segments_of(time_series, cuts, alpha_budget.trend, scatter);
    if (!weakest && slopes(segments) >= slopes(fit.segments)) return fit;
    fit = {std::move(segments), true};
  }
}

std::vector<Move> moves_of(const SeriesValues& values, const std::vector<Segment>& segments) {
  std::vector<Move> moves;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const auto [first, end, slope] = segments[i];
    Move trend{{first, first, end}, true, std::exp(slope * real(end - first - 1))};
    if (i > 0) {
      const Move step = step_between(values, segments[i - 1], segments[i]);
      if (step.trend) {
        (slope != 0 ? trend : moves.back()).ratio *= step.ratio;
      } else {
        moves.push_back(step);
      }
    }
    if (slope != 0) moves.push_back(trend);
  }
  for (Move& move : moves) {
    // A trend has no runs before its cut, so its first few stand for them.
    const std::size_t end = move.trend ? move.window.first + 3 : move.window.cut;
    move.baseline = std::exp(median(slice(values, move.window.first, end)));
  }
  return moves;
}

// Slopes, and steps within the margin, that follow one another are one trend.
void append(std::vector<Move>& moves, const Move& next, const Scale& scale) {
  const auto matters = [&](const Move& move) { return scale.matters(move.ratio, move.baseline); };
  const auto gradual = [&](const Move& move) { return move.trend || !matters(move); };
  if (moves.empty() || !gradual(moves.back()) || !gradual(next) ||
      (matters(next) && (next.ratio > 1) != (moves.back().ratio > 1))) {
    moves.push_back(next);
    return;
  }
  Move& last = moves.back();
  const std::size_t first = last.trend ? last.window.first : last.window.cut - 1;
  const std::size_t end = next.trend ? next.window.end : next.window.cut + 1;
  last = {.window = {first, first, end},
          .trend = true,
          .ratio = last.ratio * next.ratio,
          .baseline = last.baseline};
}

Stretch last_stretch(const SeriesValues& values, const std::vector<Segment>& segments) {
  // With fewer runs, a step or a drift itself looks like autocorrelated noise.
  constexpr std::size_t runs_to_show_wandering = 30;
  const Segment last = segments.back();
  Stretch stretch{detrended(values, last, real(last.end)), last.first == 0};
  const Scatter scatter = scatter_of(values, segments);
  if (scatter.inflation > 1 && values.size() >= runs_to_show_wandering) {
    stretch.spread = scatter.spread;
    stretch.inflation = scatter.inflation;
  }
  return stretch;
}

// An enormous step needs less proof. Times never qualify, since their tails can scatter by a large factor.
bool is_enormous(const Move& step, const Shift& shift, const Scale& scale) {
  constexpr std::size_t least_runs = 3;
  const auto [first, cut, end] = step.window;
  return scale.measure->better == Better::higher && step.between == 0 &&
         std::min(cut - first, end - cut) >= least_runs && shift.interval &&
         (shift.interval->high < 1 / enormous_factor || shift.interval->low > enormous_factor) &&
         shift.p <= false_alarm_rate;
}

}  // namespace

Segmentation segmentation_of(const TimeSeries& time_series, const AlphaBudget& alpha_budget,
                             const Scale& scale) {
  const SegmentFit fit = fit_of(time_series, alpha_budget);
  Segmentation segmentation{.is_autocorrelated = fit.is_autocorrelated};
  for (const Move& move : moves_of(time_series.values, fit.segments)) append(segmentation.moves, move, scale);

  const Stretch stretch = last_stretch(time_series.values, fit.segments);
  const Segment last = fit.segments.back();
  std::multimap<std::size_t, Move> enormous;
  for (const Verdict verdict : {Verdict::better, Verdict::worse}) {
    const auto split = find_unconfirmed(stretch, scale, verdict, alpha_budget.unconfirmed);
    if (!split) continue;
    const SeriesValues before = slice(stretch.values, split->first, split->before_end);
    const Shift shift = shift_of_logs(before, slice(stretch.values, split->cut, stretch.values.size()));
    const Move step{.window = {last.first + split->first, last.first + split->cut, last.end},
                    .ratio = shift.ratio,
                    .interval = shift.interval,
                    .baseline = std::exp(median(before)),
                    .between = split->cut - split->before_end};
    if (is_enormous(step, shift, scale)) {
      enormous.emplace(step.window.cut, step);
    } else if (scale.verdict_on(step.ratio, step.baseline) == verdict) {
      segmentation.unconfirmed.push_back(step);
    }
  }
  for (const auto& step : enormous) segmentation.moves.push_back(step.second);
  return segmentation;
}

}  // namespace clrig::history
