// From a line to the points of a series, one for each run.
#pragma once

#include "harness/analysis/history/line.hpp"
#include "harness/analysis/history/series.hpp"

namespace clrig::history {

// Measures whose figures compare.
using Measures = std::vector<const MeasuredQuantity*>;

std::vector<SeriesPoint> figures_of(Line line, const Measures& measures);
std::vector<SeriesPoint> outcomes_of(const Line& line);

}  // namespace clrig::history
