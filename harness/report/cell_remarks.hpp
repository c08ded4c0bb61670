// The remarks on cells in a run's summary. Each goes under its scenario's table, or else under its answer.
#pragma once

#include <set>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"
#include "harness/output/document.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {

inline constexpr std::size_t most_remarks = 10;

// Whether the scenario's answer says how its trials ended, and so includes the diagnoses of its failures.
inline bool answers_by_outcome(const Conclusion& conclusion) {
  return !conclusion.question.empty() && conclusion.best_axis.empty();
}
inline bool answers_with_observations(const Conclusion& conclusion) {
  return answers_by_outcome(conclusion) && conclusion.if_passed.empty();
}

// If the run has many hosts, the devices of one model share a cell.
std::vector<CellTrials> shown_cells(const Run& run);

using CellSet = std::set<const CellTrials*>;
// Names some of the cells: by the axes that they share if no other cell has those values, else one by one.
std::string describe_some(const CellSet& some, const std::vector<CellTrials>& cells);

Words observations_in(const CellTrials& cell);
// Adds each distinct remark once, under the cells that it is about.
void add_remarks(Document& out, const std::vector<CellTrials>& cells, Words (*remarks_on)(const CellTrials&),
                 std::size_t most);

}  // namespace clrig
