// Decides which cells of the candidate are compared with which cells of the baseline.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// This many devices of one model, on several hosts, are judged together as a fleet.
inline constexpr std::size_t least_fleet = 8;

struct CellPair {
  // Pooled, if several runs or several cards of one model match.
  CellTrials baseline;
  CellTrials candidate;
  // For a fleet: the pairs that this one pools, in groups that each count as one observation.
  std::vector<std::vector<CellPair>> nodes;
};

struct Pairing {
  std::vector<CellPair> pairs;
  // The candidates' cells that have no counterpart.
  std::vector<CellTrials> unpaired;
  // The candidate's failures outside cells (listing, warm-up, health) that the baseline does not have.
  std::vector<const Trial*> new_faults;
  // Sentences on what the baseline has and the candidate lacks.
  std::vector<std::string> missing;
  std::vector<std::string> notes;
};

// With one run, pairs every other driver with the baseline, by default the plan's first. With
// several, pairs the last run with the others: each driver with the one of the same name, or all
// with `baseline`. Devices pair by host and id, whatever a driver calls them, else by model, and a
// fleet's pairs are pooled. Throws UsageError.
Pairing pair_cells(std::span<const Run> runs, const std::optional<std::string>& baseline);

}  // namespace clrig
