// What changed over many runs, and the series that show it.
#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/history/sentences.hpp"
#include "harness/report/html/points.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig::report {
namespace {

using history::ChangePoint;
using history::SeriesName;

std::string day_of(const history::RunPosition& position) {
  return position.started.substr(0, position.started.find('T'));
}

std::string series_title(const SeriesName& name, const Titles& titles) {
  if (name.scenario == history::outside_scenario) return "listing devices, warm-ups and health checks";
  return titles.of(name.scenario, name.axes);
}

std::string place_of(const SeriesName& name) {
  if (name.model.empty()) return name.machine.value_or("the host");
  return name.machine ? fmt::format("{} [{}]", name.model, *name.machine) : name.model;
}

Point point_of(const ChangePoint& change, const Titles& titles) {
  std::string interval;
  if (change.ratio && change.low && change.high) {
    interval = fmt::format(" The ratio is {:.3g} ({}% interval: {:.3g} to {:.3g}).", *change.ratio,
                           100 * interval_confidence, *change.low, *change.high);
  }
  const auto level = [&](const history::Plateau& side) {
    return change.signature ? history::text_of(side, change)
                            : (side.lower_bound ? "at least " : "") + amount_text(side.value);
  };
  return {
      fmt::format("{}: {} went from {} to {} on {}.", series_title(change.name, titles),
                  change.signature ? "the rate of " + *change.signature : metric_title(change.name.metric),
                  level(change.before), level(change.after), day_of(change.after.edge)),
      fmt::format("On {}, from run {}: {}.{}", place_of(change.name), change.after.edge.run,
                  join(history::causes_of(change), "; "), interval),
      "history", change.name.emulated};
}

Point point_of(const history::Trend& trend, const Titles& titles) {
  const std::string first = history::text_of(trend.first.driver);
  const std::string last = history::text_of(trend.last.driver);
  return {fmt::format("{}: {} drifted by {:+.1f}% from {} to {}.", series_title(trend.name, titles),
                      metric_title(trend.name.metric), 100 * (trend.ratio - 1), day_of(trend.first),
                      day_of(trend.last)),
          fmt::format("On {}, over {}, under {}.", place_of(trend.name), many(trend.runs, "run"),
                      first == last ? first : first + " and later " + last),
          "history", trend.name.emulated};
}

Point point_of(const history::FlakyCell& cell, const Titles& titles) {
  return {fmt::format("{}: {} in {} of {}.", series_title(cell.name, titles), cell.signature,
                      grouped(cell.failures), many(cell.trials, "trial")),
          fmt::format(
              "On {}, in {} of {}; last in {} under {}. The {}% interval of its rate is {:.3g}% to {:.3g}%.",
              place_of(cell.name), grouped(cell.failed_runs), many(cell.runs, "run"), cell.last.run,
              history::text_of(cell.last.driver), 100 * interval_confidence, 100 * cell.low, 100 * cell.high),
          "history", cell.name.emulated};
}

// Lists the history's findings, with open regressions first.
Json events_of(const history::History& past, const Titles& titles) {
  std::multimap<Tone, Json> events;
  const auto add = [&](const auto& finding, const std::string& state, Tone tone) {
    Json event = encode(point_of(finding, titles));
    event["state"] = state;
    event["tone"] = encode(tone);
    events.emplace(tone, std::move(event));
  };
  const auto add_judged = [&](const auto& finding) {
    const Tone over = finding.verdict == Verdict::better ? Tone::good : Tone::plain;
    add(finding, history::state_of(finding), finding.stands ? Tone::bad : over);
  };
  for (const auto& cell : past.wrong_results) add(cell, "wrong results", Tone::bad);
  std::ranges::for_each(past.change_points, add_judged);
  std::ranges::for_each(past.trends, add_judged);
  for (const auto& change : past.unconfirmed)
    add(change, fmt::format("{}, unconfirmed", name_of(change.verdict)), Tone::inconclusive);
  for (const auto& cell : past.flaky) add(cell, "flaky", Tone::inconclusive);
  return map_to_vector(events, [](const auto& entry) { return entry.second; });
}

std::string key_of(const SeriesName& name) {
  return join({name.scenario, to_text(name.axes), name.model, name.machine.value_or(""), name.metric}, "\n");
}

// The index of that run and driver among the series' points, if it is there.
std::optional<std::size_t> index_in(const history::Series& series, const history::RunPosition& position) {
  const auto found = std::ranges::find_if(series.points, [&](const history::SeriesPoint& point) {
    return point.run->path == position.run && point.environment->driver == position.driver.name;
  });
  if (found == series.points.end()) return std::nullopt;
  return static_cast<std::size_t>(found - series.points.begin());
}

struct ChartedSeries {
  const history::SeriesRow* row;
  const history::Series* series;
  // The changes, each with the index of the first point after it.
  std::vector<std::pair<std::size_t, Json>> steps;
  // 0 if the series has an open regression, 1 if it has any other finding, 2 if its metric has no tolerance,
  // and 3 if it is not drawn.
  int rank = 3;
};

// `history_of` lists the series in the order that `series_in` gives.
std::vector<ChartedSeries> series_to_chart(const history::History& past,
                                           const std::vector<history::Series>& all) {
  std::vector<ChartedSeries> charts;
  std::multimap<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < all.size(); ++i) {
    charts.push_back(
        {&past.series.at(i), &all[i], {}, all[i].measure != nullptr && !all[i].has_tolerance() ? 2 : 3});
    by_name.emplace(key_of(past.series[i].name), i);
  }
  const auto mark = [&](const SeriesName& name, const history::RunPosition& position, bool stands,
                        const Json& step) {
    for (auto [each, end] = by_name.equal_range(key_of(name)); each != end; ++each) {
      ChartedSeries& chart = charts[each->second];
      const auto index = index_in(*chart.series, position);
      if (!index) continue;
      chart.rank = std::min(chart.rank, stands ? 0 : 1);
      if (!step.is_null()) chart.steps.emplace_back(*index, step);
    }
  };
  for (const auto* changes : {&past.change_points, &past.unconfirmed}) {
    for (const ChangePoint& change : *changes) {
      mark(change.name, change.after.edge, change.stands,
           {{"verdict", encode(change.verdict)}, {"confirmed", changes == &past.change_points}});
    }
  }
  for (const auto& trend : past.trends) mark(trend.name, trend.last, trend.stands, nullptr);
  for (const auto& cell : past.wrong_results) mark(cell.name, cell.last, true, nullptr);
  for (const auto& cell : past.flaky) mark(cell.name, cell.last, false, nullptr);
  std::erase_if(charts, [](const ChartedSeries& chart) { return chart.rank == 3; });
  std::ranges::stable_sort(charts, {}, &ChartedSeries::rank);
  return charts;
}

Json series_model(const ChartedSeries& chart, const Page& page) {
  const SeriesName& name = chart.row->name;
  const auto& points = chart.series->points;
  const history::MeasuredQuantity* measure = chart.series->measure;
  const Run& newest = page.input.request.runs.back();
  std::string unit = measure == nullptr ? "% of trials" : "";
  for (const Metric& metric : newest.judged_metrics(name.axes)) {
    if (metric.name == name.metric) unit = metric.unit;
  }
  Json model{{"title", series_title(name, page.input.titles)},
             {"device", place_of(name)},
             {"metric", measure != nullptr ? metric_title(name.metric) : "failures"},
             {"unit", unit},
             {"better", encode(measure != nullptr ? measure->better : Better::lower)},
             {"runs", points.size()}};
  const std::size_t first = points.size() - std::min(points.size(), page.limits.points);
  for (const history::SeriesPoint& point : std::span(points).subspan(first)) {
    const std::size_t passes = point.outcomes.passes;
    const std::size_t trials = point.outcomes.trials;
    const double failed = trials > 0 ? 100 * Count{trials - passes, trials}.rate() : 0;
    model["points"].push_back(
        {{"day", day_of({.started = point.run->started})},
         {"value", measure != nullptr ? point.value : failed},
         {"lower_bound", point.lower_bound},
         {"emulated", point.emulated},
         {"driver", with_version(point.environment->driver, point.environment->version)}});
  }
  for (auto [index, step] : chart.steps) {
    if (index < first) continue;
    step["index"] = index - first;
    model["steps"].push_back(step);
  }
  return model;
}

}  // namespace

std::vector<Point> open_regressions(const history::History& past, const Titles& titles) {
  auto points = map_to_vector(past.wrong_results, [&](const auto& cell) { return point_of(cell, titles); });
  for (const auto& change : past.change_points) {
    if (change.stands) points.push_back(point_of(change, titles));
  }
  for (const auto& trend : past.trends) {
    if (trend.stands) points.push_back(point_of(trend, titles));
  }
  return points;
}

Json history_model(Page& page) {
  const ReportInput& input = page.input;
  if (!input.history) return nullptr;
  const history::History& past = *input.history;
  const std::string& folder = input.request.folder;
  const std::string rest =
      fmt::format("clrig history {} {}", folder.empty() ? "FOLDER" : quoted_words({folder}),
                  input.with_expectations(input.with_margin("--json")));
  std::vector<std::string> notes = past.gaps;
  for (const auto* more : {&past.cannot_tell, &past.notes})
    notes.insert(notes.end(), more->begin(), more->end());
  Json model{{"folder", folder},
             {"answer", history::answer_of(past)},
             {"totals", history::totals_of(past)},
             {"notes", notes}};
  model["events"] = events_of(past, input.titles);
  page.omissions.cut(model["events"], page.limits.failures, "history",
                     "findings are listed, with open regressions first.", rest);

  std::vector<std::string> notes_again;
  const auto series = history::series_in(input.request.archive->runs(), notes_again);
  const auto charts = series_to_chart(past, series);
  const auto drawn = std::span(charts).first(std::min(charts.size(), (page.limits.charts + 3) / 4));
  page.omissions.add("history", drawn.size(), charts.size(), "series are drawn: first those that changed.",
                     rest);
  for (const ChartedSeries& chart : drawn) model["series"].push_back(series_model(chart, page));
  return model;
}

}  // namespace clrig::report
