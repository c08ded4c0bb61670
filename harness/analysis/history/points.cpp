// Turns a timeline into the points of a series.

#include <algorithm>
#include <cmath>

#include "harness/analysis/history/series.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig::history {
namespace {

const Figure* figure_in(const TimelineEntry& entry, const Measures& measures) {
  const auto found = std::ranges::find_first_of(entry.sample->figures, measures, {}, &Figure::measure);
  return found == entry.sample->figures.end() ? nullptr : &*found;
}

using Levels = std::map<const CellSample*, double>;

// A machine's speed relative to the others. It uses the runs nearest in time under the same driver version,
// so that neither a step nor a driver is mistaken for the machine. Absent if the versions seldom match.
std::optional<double> offset_from(const CellTimeline& others, const CellTimeline& machine,
                                  const Levels& levels) {
  std::size_t neighbours = 0;
  std::vector<double> differences;
  for (const TimelineEntry& entry : machine) {
    const auto next = std::ranges::lower_bound(others, entry.place, {}, &TimelineEntry::place);
    if (next == others.end() || (next == others.begin() && next->place != entry.place)) continue;
    for (auto near = next == others.begin() ? next : next - 1; near <= next; ++near) {
      ++neighbours;
      if (release_of(*near->sample->environment) == release_of(*entry.sample->environment))
        differences.push_back(levels.at(entry.sample) - levels.at(near->sample));
    }
  }
  if (neighbours < runs_to_know_machine) return 0;
  return differences.size() < runs_to_know_machine ? std::nullopt : std::optional(median(differences));
}

// Removes the offsets between machines that take turns, and leaves out those whose offset is unknown. A
// machine that replaces another keeps its offset, since that is a real change.
Levels levels_of(const CellTimeline& line, const Measures& measures) {
  Levels levels;
  for (const TimelineEntry& entry : line) levels[entry.sample] = std::log(figure_in(entry, measures)->median);
  auto machines = map_values(by_machine(line));
  std::ranges::stable_sort(machines, std::greater{}, &CellTimeline::size);
  CellTimeline levelled;
  for (const CellTimeline& machine : machines) {
    const bool takes_turns = machine.size() >= runs_to_know_machine && count_during(machine, levelled) > 1;
    const std::optional<double> offset = takes_turns ? offset_from(levelled, machine, levels) : 0;
    if (!offset) {
      for (const TimelineEntry& entry : machine) levels.erase(entry.sample);
      continue;
    }
    for (const TimelineEntry& entry : machine) levels[entry.sample] -= *offset;
    levelled = merged(levelled, machine);
  }
  return levels;
}

void link_to_previous(std::vector<SeriesPoint>& points) {
  // Both maps are keyed by host names, and also by the hardware that identifies some of the hosts.
  std::map<std::string_view, std::size_t> last;
  std::map<std::string_view, std::size_t> latest;
  for (std::size_t i = 0; i < points.size(); ++i)
    last[points[i].environment->machine] = last[points[i].machine] = i;
  for (std::size_t i = 0; i < points.size(); ++i) {
    SeriesPoint& point = points[i];
    point.previous = i;
    if (const auto own = latest.find(point.environment->machine); own != latest.end()) {
      point.previous = own->second;
    } else if (const auto alike = latest.find(point.machine); alike != latest.end()) {
      if (last[points[alike->second].environment->machine] < i) point.previous = alike->second;
    } else if (i > 0 && last[points[i - 1].machine] < i) {
      point.previous = i - 1;
    }
    latest[point.environment->machine] = latest[point.machine] = i;
  }
}

// A run is one point, however many devices of the model it used.
std::vector<SeriesPoint> points_of(const CellTimeline& line, auto fill) {
  std::vector<SeriesPoint> points;
  for (auto first = line.begin(); first != line.end();) {
    const CellTimeline run(
        first, std::ranges::upper_bound(first, line.end(), first->place, {}, &TimelineEntry::place));
    SeriesPoint& point = points.emplace_back(
        SeriesPoint{first->run, run.back().sample->environment, run.back().machine, first->place});
    point.emulated = std::ranges::any_of(run, &CellSample::emulated, &TimelineEntry::sample);
    fill(point, run);
    first += std::ssize(run);
  }
  link_to_previous(points);
  return points;
}

}  // namespace

std::vector<SeriesPoint> figures_of(CellTimeline line, const Measures& measures) {
  std::erase_if(line, [&](const TimelineEntry& entry) { return figure_in(entry, measures) == nullptr; });
  const Levels levels = levels_of(line, measures);
  std::erase_if(line, [&](const TimelineEntry& entry) { return !levels.contains(entry.sample); });
  return points_of(line, [&](SeriesPoint& point, const CellTimeline& run) {
    const auto figures = map_to_vector(run, [&](const auto& entry) { return figure_in(entry, measures); });
    point.value = median(map_to_vector(figures, &Figure::median));
    point.level = median(map_to_vector(run, [&](const auto& entry) { return levels.at(entry.sample); }));
    point.lower_bound = std::ranges::any_of(figures, &Figure::lower_bound);
  });
}

std::vector<SeriesPoint> outcomes_of(const CellTimeline& line) {
  return points_of(line, [](SeriesPoint& point, const CellTimeline& run) {
    for (const TimelineEntry& entry : run) {
      const Outcomes& outcomes = entry.sample->outcomes;
      point.outcomes.passes += outcomes.passes;
      point.outcomes.trials += outcomes.trials;
      point.outcomes.wrong_results.insert(outcomes.wrong_results.begin(), outcomes.wrong_results.end());
      for (const auto& [signature, count] : outcomes.signatures)
        point.outcomes.signatures[signature] += count;
    }
  });
}

}  // namespace clrig::history
