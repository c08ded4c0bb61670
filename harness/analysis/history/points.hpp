// Turns a timeline into the points of a series, one for each run.
#pragma once

#include "harness/analysis/history/series.hpp"
#include "harness/analysis/history/timeline.hpp"

namespace clrig::history {

// Quantities whose figures are comparable.
using Measures = std::vector<const MeasuredQuantity*>;

std::vector<SeriesPoint> figures_of(Timeline line, const Measures& measures);
std::vector<SeriesPoint> outcomes_of(const Timeline& line);

}  // namespace clrig::history
