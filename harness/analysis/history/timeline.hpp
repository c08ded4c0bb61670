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
  // The sample's subject, with the newest name of its device.
  const SeriesSubject* subject;
  // The machine's name, or its hardware if the name does not recur.
  std::string_view machine;
};
// Oldest first.
using Timeline = std::vector<TimelineEntry>;

Timeline merged(const Timeline& one, const Timeline& other);
// How many entries of `line` lie in the time that `span` covers.
std::size_t count_during(const Timeline& span, const Timeline& line);

// Sets each entry's `machine`.
void name_machines(Timeline& line);
std::map<std::string_view, Timeline> by_machine(const Timeline& line);

// A driver's name and version.
using DriverRelease = std::pair<std::string_view, std::string_view>;
DriverRelease release_of(const RunEnvironment& environment);

}  // namespace clrig::history
