// Which trials are set against which.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// From so many devices of a model on several hosts, they are judged together.
inline constexpr std::size_t least_fleet = 8;

struct CellPair {
  // Pooled, if several runs or several cards of one model match.
  CellTrials baseline;
  CellTrials candidate;
  // If it stands for a fleet: the pairs that it pools, in groups that are one observation each.
  std::vector<std::vector<CellPair>> nodes;

  // Adds the other's trials to each side.
  void pool(const CellPair& other);
};

struct Pairing {
  std::vector<CellPair> pairs;
  // The candidates' cells that have no counterpart.
  std::vector<CellTrials> unpaired;
  // The candidate's failures outside cells (listing, warm-up, health) that the baseline does not have.
  std::vector<const Trial*> new_faults;
  // What an earlier run has and the last lacks.
  std::vector<std::string> missing;
  std::vector<std::string> notes;
};

// With one run, sets every other driver against the baseline, by default the plan's first. With several,
// sets the last run against the others: each driver against its namesake, or all against `baseline`.
// Devices pair by host and id, whatever a driver calls them, else by model, and a fleet's pairs are pooled.
// Throws UsageError.
Pairing pair_cells(std::span<const Run> runs, const std::optional<std::string>& baseline);

}  // namespace clrig
