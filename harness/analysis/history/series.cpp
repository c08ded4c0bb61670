#include "harness/analysis/history/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/util/text.hpp"

namespace clrig::history {
namespace {

// With this many runs, a machine can show a step without being pooled with others.
constexpr std::size_t runs_to_stand_alone = 30;

// `whole` has the runs of all machines.
std::map<std::string, OtherMachines> failures_on_other_machines(const CellTimeline& line,
                                                                const CellTimeline& whole) {
  const auto own = by_machine(line);
  std::map<std::string, OtherMachines> seen;
  for (const TimelineEntry& entry : whole) {
    for (const auto& signature : entry.sample->outcomes.signatures)
      seen.try_emplace(signature.first, OtherMachines{.had_it_first = !own.contains(entry.machine)});
  }
  for (auto& [signature, other_machines] : seen) {
    std::map<std::string_view, bool> in_period;
    for (const TimelineEntry& entry : whole) {
      if (own.contains(entry.machine)) continue;
      const Outcomes& outcomes = entry.sample->outcomes;
      const bool total = outcomes.passes == 0 && outcomes.signatures.contains(signature);
      if (total && !in_period[entry.machine]) ++other_machines.periods;
      if (!total) ++other_machines.other_runs;
      in_period[entry.machine] = total;
    }
    other_machines.machines = in_period.size();
  }
  return seen;
}

// Whether one machine was in all the runs, so that the others add none.
bool is_one_machine(const std::vector<SeriesPoint>& points) {
  return std::ranges::count(points, points.front().machine, &SeriesPoint::machine) == std::ssize(points);
}

bool differ_only_in_images(MeasuredQuantity one, const MeasuredQuantity& other) {
  one.images_digest = other.images_digest;
  return one == other;
}

// One list of quantities for each series of figures. Runs with no digest of images join the next
// that have one.
std::vector<Measures> measures_in(const CellTimeline& line, std::vector<std::string>& notes) {
  const std::string work = work_in(line.front().cell->axes);
  std::vector<Measures> all;
  for (const TimelineEntry& entry : line) {
    for (const Figure& figure : entry.sample->figures) {
      const MeasuredQuantity& measure = *figure.measure;
      const auto has_it = [&](const Measures& some) { return contains(some, &measure); };
      if (std::ranges::any_of(all, has_it)) continue;
      const auto last = std::ranges::find(all.rbegin(), all.rend(), measure.metric,
                                          [](const Measures& some) { return some.back()->metric; });
      if (last == all.rend()) {
        all.push_back({&measure});
      } else if (const bool images = differ_only_in_images(*last->back(), measure);
                 images && !last->back()->images_digest) {
        add_once(notes, fmt::format("Runs before {} have no digest of the images of {}, and are assumed to "
                                    "have used the same images.",
                                    entry.run->path, work));
        last->push_back(&measure);
      } else {
        add_once(notes, fmt::format("The {} of {} changed in the run {}, so a new series starts there: later "
                                    "figures are not compared with earlier ones.",
                                    images ? "images" : "version or buffer size", work, entry.run->path));
        all.push_back({&measure});
      }
    }
  }
  return all;
}

void add_series(const CellTimeline& line, const CellTimeline& whole, Role role, std::vector<Series>& series,
                std::vector<std::string>& notes) {
  const SeriesCell* cell = line.front().cell;
  std::optional<std::string> machine;
  if (line.size() < whole.size() && by_machine(line).size() == 1) machine = line.front().machine;
  const auto add = [&](const MeasuredQuantity* measure, std::vector<SeriesPoint> points) {
    if (role == Role::shared && is_one_machine(points)) return;
    series.push_back({cell, measure, machine, std::move(points), role});
    if (measure == nullptr) series.back().other_machines = failures_on_other_machines(line, whole);
  };
  for (const Measures& measures : measures_in(line, notes)) add(measures.back(), figures_of(line, measures));
  const auto passed = [](const TimelineEntry& entry) { return entry.sample->outcomes.signatures.empty(); };
  if (cell->scenario != outside_scenario || !std::ranges::all_of(line, passed))
    add(nullptr, outcomes_of(line));
}

void add_series_by_machine(CellTimeline whole, std::vector<Series>& series, std::vector<std::string>& notes) {
  name_machines(whole);
  CellTimeline pool;
  for (const auto& [name, machine] : by_machine(whole)) {
    // A stray run on another machine does not separate a machine from its successor.
    const bool overlaps_others = count_during(machine, whole) - machine.size() > machine.size() / 10;
    if (overlaps_others && machine.size() >= runs_to_stand_alone) {
      add_series(machine, whole, Role::alone, series, notes);
    } else {
      pool = merged(pool, machine);
    }
  }
  if (pool.empty()) return;
  const auto members = by_machine(pool);
  const bool take_turns = std::ranges::any_of(
      members, [&](const auto& member) { return count_during(member.second, pool) > member.second.size(); });
  add_series(pool, whole, take_turns ? Role::shared : Role::alone, series, notes);
  if (!take_turns) return;
  for (const auto& member : members) add_series(member.second, whole, Role::member, series, notes);
}

// A cell that is still tried has not ended, even if it gives no result or no figure.
bool has_ended(const Series& series, const std::vector<const RunSummary*>& runs) {
  // Allows for a cell that runs weekly among nightly runs.
  std::size_t absence = runs_to_end;
  for (std::size_t i = 1; i < series.points.size(); ++i)
    absence = std::max(absence, 2 * (series.points[i].place - series.points[i - 1].place));
  if (series.points.back().place + absence >= runs.size()) return false;
  return std::ranges::none_of(std::span(runs).last(absence), [&](const RunSummary* run) {
    return std::ranges::any_of(run->samples,
                               [&](const CellSample& sample) { return belongs_in(series, sample); });
  });
}

}  // namespace

bool belongs_in(const Series& series, const CellSample& sample) {
  const RunEnvironment& where = *sample.environment;
  const auto supersedes = [&](const Figure& figure) {
    return series.measure != nullptr && figure.measure != series.measure &&
           figure.measure->metric == series.measure->metric;
  };
  return sample.cell == series.cell && where.driver == series.points.back().environment->driver &&
         (!series.machine || series.machine == where.machine || series.machine == where.hardware) &&
         std::ranges::none_of(sample.figures, supersedes);
}

std::vector<Series> series_in(const std::vector<const RunSummary*>& runs, std::vector<std::string>& notes) {
  const auto by_value = [](const SeriesCell* one, const SeriesCell* other) { return *one < *other; };
  std::map<const SeriesCell*, CellTimeline, decltype(by_value)> cells;
  for (const TimelineEntry& entry : entries_in(runs)) {
    if (entry.sample->outcomes.trials > 0) cells[entry.cell].push_back(entry);
  }
  std::vector<Series> series;
  for (const auto& cell : cells) {
    for (const CellTimeline& line : timelines_by_driver(cell.second, notes))
      add_series_by_machine(line, series, notes);
  }
  for (Series& one : series) one.ended = has_ended(one, runs);
  return series;
}

}  // namespace clrig::history
