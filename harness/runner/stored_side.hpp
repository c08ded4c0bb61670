// One driver's trials in a stored run, as a side of `verify` or a version of `bisect`.
#pragma once

#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// Whether the word is RUN or RUN@DRIVER.
bool names_a_run(const std::string& word);

// Reads the run with only that driver's records. Throws UsageError, which begins with `flag`.
Run read_side(const std::string& word, const char* flag);

TestedCell tested_cell_of(const CellTrials& cell);

// Finds the cell with the same case on the same devices, whatever a driver calls their model. Failing that,
// it finds the first with the same models.
std::optional<std::size_t> find_like(const TestedCell& wanted, const std::vector<TestedCell>& among);

// A driver's failures outside cells.
std::vector<Trial> incidents_of(const Run& run, const std::string& driver);

// The run must outlive the source.
TrialSource stored_trial_source(const Run& side, const std::vector<TestedCell>& subjects);

}  // namespace clrig
