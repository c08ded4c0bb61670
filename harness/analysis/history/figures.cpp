#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/history/judging.hpp"
#include "harness/analysis/history/segmentation.hpp"
#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

bool is_bounded(Points points) {
  return 2 * std::ranges::count_if(points, &SeriesPoint::lower_bound) >= std::ssize(points);
}

// A trend's sides are its halves.
RunWindow sides_of(const Move& move) {
  const auto [first, cut, end] = move.window;
  return {first, move.trend ? (first + end) / 2 : cut, end};
}

// A lower bound can show only that its side is the higher.
bool is_shown(const Series& series, const Move& move) {
  const auto [first, middle, end] = sides_of(move);
  return !is_bounded(move.ratio > 1 ? part_of(series, first, middle) : part_of(series, middle, end));
}

Verdict verdict_on(const Move& move, const Scale& scale) {
  return scale.verdict_on(move.ratio, move.baseline);
}

ChangePoint step_in(const Series& series, const Move& move, const Scale& scale) {
  const auto fill = [](Plateau& side, Points points) {
    side.value = median(map_to_vector(points, &SeriesPoint::value));
    side.lower_bound = is_bounded(points);
  };
  ChangePoint change = change_in(series, move.window);
  fill(change.before, part_of(series, move.window.first, move.window.cut - move.between));
  fill(change.after, part_of(series, move.window.cut, move.window.end));
  change.before.runs -= move.between;
  change.ratio = move.ratio;
  if (move.interval) {
    change.low = move.interval->low;
    change.high = move.interval->high;
  }
  change.verdict = verdict_on(move, scale);
  return change;
}

Trend trend_in(const Series& series, const Move& move, const Scale& scale) {
  const Points points = part_of(series, move.window.first, move.window.end);
  const auto percent = [&](double times) { return 100 * (std::pow(move.ratio, times) - 1); };
  Trend trend{.name = name_in(series, points),
              .first = position_of(points.front()),
              .last = position_of(points.back()),
              .runs = points.size(),
              .ratio = move.ratio,
              .verdict = verdict_on(move, scale)};
  const std::chrono::duration<double> lasted = points.back().run->time - points.front().run->time;
  // A rate over a much longer time than was seen would be a forecast.
  if (points.size() > 50) trend.percent_per_100_runs = percent(share(100, points.size() - 1));
  if (lasted >= std::chrono::days(15)) trend.percent_per_30_days = percent(std::chrono::days(30) / lasted);
  return trend;
}

// Whether the first two moves are a brief gain and its loss. The loss is a real regression if the gain was
// enormous, or if a change of driver took it away.
bool is_blip(const TimeSeries& time_series, std::span<const Move> moves, const Scale& scale) {
  constexpr std::size_t runs_to_keep_gain = 30;
  if (moves.size() < 2 || moves[0].trend || moves[1].trend) return false;
  return verdict_on(moves[0], scale) == Verdict::better &&
         std::abs(std::log(moves[0].ratio)) < std::log(enormous_factor) &&
         verdict_on(moves[1], scale) == Verdict::worse &&
         moves[1].window.cut - moves[0].window.cut < std::min(runs_to_keep_gain, moves[0].window.cut) &&
         !std::ranges::binary_search(time_series.upgrades, moves[1].window.cut);
}

// The place of the first of these moves that leaves the series no worse than it was before them all.
// A blip neither undoes a loss nor raises the level from which the next is measured.
std::optional<std::size_t> place_back(const TimeSeries& time_series, std::span<const Move> moves,
                                      const Scale& scale) {
  const double baseline = moves.front().baseline;
  double since = 1;
  for (; !moves.empty(); moves = moves.subspan(1)) {
    since *= moves.front().ratio;
    if (scale.verdict_on(since, baseline) != Verdict::worse && !is_blip(time_series, moves, scale))
      return moves.front().window.cut;
  }
  return std::nullopt;
}

void add_moves(const Series& series, const TimeSeries& time_series, std::span<const Move> moves,
               const Scale& scale, History& history) {
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const Move& move = moves[i];
    const Verdict verdict = verdict_on(move, scale);
    if (verdict == Verdict::same || !machines_agree(series, time_series, sides_of(move))) continue;
    const bool after_blip = i > 0 && is_blip(time_series, moves.subspan(i - 1), scale);
    const auto back = place_back(time_series, moves.subspan(after_blip ? i - 1 : i), scale);
    const bool ends_blip = after_blip && back == move.window.cut;
    const RegressionStatus status = verdict == Verdict::worse && !ends_blip
                                        ? regression_status_of(series, move.window.cut, back)
                                        : RegressionStatus{};
    const auto set_status = [&](auto& finding) {
      finding.stands = status.stands;
      finding.ended = status.ended;
    };
    if (move.trend) {
      set_status(history.trends.emplace_back(trend_in(series, move, scale)));
    } else {
      set_status(history.change_points.emplace_back(step_in(series, move, scale)));
      history.change_points.back().ends_blip = ends_blip;
    }
  }
}

}  // namespace

void judge_figures(const Series& series, const AlphaBudget& alpha_budget, History& history) {
  const Scale scale{series.measure, history.margin_percent / 100};
  const TimeSeries time_series{.values = map_to_vector(series.points, &SeriesPoint::level),
                               .upgrades = upgrades_in(series)};
  Segmentation segmentation = segmentation_of(time_series, alpha_budget, scale);
  const SeriesName name = name_in(series, series.points);
  if (segmentation.is_autocorrelated && !series.has_tolerance()) {
    history.notes.push_back(fmt::format(
        "{} of {} wanders up and down under {}, so only changes larger than those swings can be detected.",
        name.metric, name.title(), series.points.back().environment->driver));
  }

  for (auto* moves : {&segmentation.moves, &segmentation.unconfirmed}) {
    std::erase_if(*moves, [&](const Move& move) {
      if (is_shown(series, move)) return false;
      const Verdict verdict = verdict_on(move, scale);
      if (verdict == Verdict::same) return true;
      const bool lasts = !series.ended && move.window.end == series.points.size();
      add_once(
          verdict == Verdict::worse && lasts ? history.cannot_tell : history.notes,
          fmt::format("{} of {} moved, but only a lower bound was measured.", name.metric, name.title()));
      return true;
    });
  }
  add_moves(series, time_series, segmentation.moves, scale, history);
  for (const Move& move : segmentation.unconfirmed) {
    if (!series.ended && machines_agree(series, time_series, move.window))
      history.unconfirmed.push_back(step_in(series, move, scale));
  }
}

}  // namespace clrig::history
