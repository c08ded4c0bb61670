// Builds the series that are judged from the runs in an archive.
#pragma once

#include "harness/analysis/history/timeline.hpp"

namespace clrig::history {

// One run in a series.
struct SeriesPoint {
  const RunSummary* run = nullptr;
  const RunEnvironment* environment = nullptr;
  // The machine's name, or its hardware where the name does not recur.
  std::string_view machine;
  // The run's place in the history.
  std::size_t place = 0;
  // The index of this machine's previous point, or else of the last of a machine that it replaced, or else
  // its own.
  std::size_t previous = 0;
  bool emulated = false;
  // In a series of figures. `level` is the value's logarithm, less its machine's offset from the others.
  double value = 0;
  double level = 0;
  bool lower_bound = false;
  // Only in a series of outcomes.
  Outcomes outcomes;
};

// Quantities whose figures are comparable.
using Measures = std::vector<const MeasuredQuantity*>;

// These turn a timeline into the points of a series, one for each run.
std::vector<SeriesPoint> figures_of(CellTimeline line, const Measures& measures);
std::vector<SeriesPoint> outcomes_of(const CellTimeline& line);

enum class Role : std::uint8_t {
  alone,
  // Pools several machines that take turns, to find changes that none has enough runs to show.
  shared,
  // One machine of a shared series, which comes before it in the list.
  member
};

// How a signature has behaved on the other machines that run the same cell.
struct OtherMachines {
  bool had_it_first = false;
  std::size_t machines = 0;
  // Their periods in which it occurred and nothing passed, and the number of their runs outside
  // those periods.
  std::size_t periods = 0;
  std::size_t other_runs = 0;
};

struct Series {
  const SeriesCell* cell;
  // Null in a series of outcomes.
  const MeasuredQuantity* measure;
  // Present if the series is of one machine among several.
  std::optional<std::string> machine;
  // Oldest first. Never empty.
  std::vector<SeriesPoint> points;
  Role role = Role::alone;
  // In a series of outcomes, for each of its signatures.
  std::map<std::string, OtherMachines> other_machines;
  // The cell is absent from the newest runs.
  bool ended = false;

  // Whether it is of a metric in which only a large change matters, such as memory.
  [[nodiscard]] bool has_tolerance() const { return measure != nullptr && measure->declared->tolerance; }
};

// Whether the sample is of the series' cell, driver and machine, and has no figure that starts a new series.
bool belongs_in(const Series& series, const CellSample& sample);

// The series point into the runs' archive. Adds to `notes` which runs were joined or split into series.
std::vector<Series> series_in(const std::vector<const RunSummary*>& runs, std::vector<std::string>& notes);

}  // namespace clrig::history
