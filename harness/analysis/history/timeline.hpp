// A timeline is the samples of one cell in order of time. Series are made from timelines.
#pragma once

#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

// With fewer runs than this, a machine's own speed cannot be told from noise.
constexpr std::size_t runs_to_know_machine = 4;

struct TimelineEntry {
  // The run's place in the history.
  std::size_t place;
  const RunSummary* run;
  const CellSample* sample;
  // The sample's cell, with the newest name of its device.
  const SeriesCell* cell;
  // The machine's name, or its hardware if the name does not recur.
  std::string_view machine;
};
// Oldest first.
using CellTimeline = std::vector<TimelineEntry>;

// An entry for each sample, with the cell of its device's newest name. A driver upgrade may rename a device.
CellTimeline entries_in(const std::vector<const RunSummary*>& runs);

// One timeline for each driver, whatever names it has had. Adds to `notes` which names were joined.
std::vector<CellTimeline> timelines_by_driver(const CellTimeline& entries, std::vector<std::string>& notes);

CellTimeline merged(const CellTimeline& one, const CellTimeline& other);
// How many entries of `line` lie in the time that `span` covers.
std::size_t count_during(const CellTimeline& span, const CellTimeline& line);

// Sets each entry's `machine`.
void name_machines(CellTimeline& line);
std::map<std::string_view, CellTimeline> by_machine(const CellTimeline& line);

// A driver's name and version.
using DriverRelease = std::pair<std::string_view, std::string_view>;
DriverRelease release_of(const RunEnvironment& environment);

}  // namespace clrig::history
