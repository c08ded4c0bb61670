// What is marked on a curve against process count: intervals, the best count and the ceiling.
#pragma once

#include "harness/report/html/report_input.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig::report {

// A distribution-free interval of the median, at `interval_confidence` or more. Absent under five
// observations. A node's trials are not independent, so where nodes are pooled each node is one observation.
std::optional<Interval> interval_of_median(const CellTrials& cell, const std::string& metric);

struct CurveMarks {
  // Set on the cell with its curve's best count, to the metric that decided. The best count is the fewest
  // processes within the margin of the highest median, among counts at which no trial failed.
  std::optional<std::string> best_by;
  // For that cell: whether the intervals rule out every other count.
  bool best_is_clear = false;
  // The cell that measured the process ceiling under the same driver on that device, or else on its model.
  const ShownCell* ceiling = nullptr;
};

// Returns the marks of those of `input.cells` that have any.
std::map<const ShownCell*, CurveMarks> curve_marks(const ReportInput& input);

}  // namespace clrig::report
