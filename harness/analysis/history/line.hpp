// The samples of one cell in their order, from which series are made.
#pragma once

#include "harness/analysis/history/archive.hpp"

namespace clrig::history {

// With fewer runs than this, a machine's own speed cannot be told from noise.
constexpr std::size_t runs_to_know_machine = 4;

struct Entry {
  // The run's place in the history.
  std::size_t place;
  const RunSummary* run;
  const Sample* sample;
  // The sample's, or the same with the name that its device has had since.
  const Subject* subject;
  // As in a Point.
  std::string_view machine;
};
// Oldest first.
using Line = std::vector<Entry>;

Line merged(const Line& one, const Line& other);
// How many of `line` lie in the time that `span` covers.
std::size_t count_during(const Line& span, const Line& line);

// Sets each entry's `machine`.
void name_machines(Line& line);
std::map<std::string_view, Line> by_machine(const Line& line);

// A driver's name and version.
using Release = std::pair<std::string_view, std::string_view>;
Release release_of(const Circumstances& circumstances);

}  // namespace clrig::history
