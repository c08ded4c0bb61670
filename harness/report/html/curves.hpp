// What is marked on a curve against process count: intervals, the best count and the ceiling.
#pragma once

#include "harness/report/html/report_input.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig::report {

// Of the median, at `interval_confidence` or more, from order statistics alone. Absent under five
// observations. A node's trials are alike, so where nodes are pooled each is one observation.
std::optional<Interval> interval_of_median(const CellTrials& cell, const std::string& metric);

struct CurveMarks {
  // The metric by which this cell has its curve's best count: the fewest processes within the margin of the
  // highest median, among counts at which no trial failed.
  std::optional<std::string> best_by;
  // Of such a cell: whether the intervals rule out every other count.
  bool best_is_clear = false;
  // The `ceiling` cell of the same driver on that device, or else on its model.
  const ShownCell* ceiling = nullptr;
};

// One for each of the material's cells.
std::vector<CurveMarks> curve_marks(const ReportInput& input);

}  // namespace clrig::report
