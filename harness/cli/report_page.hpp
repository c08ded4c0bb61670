// The HTML report. Everything in it is decided here; the Python package only draws.
#pragma once

#include <optional>

#include "harness/analysis/compare.hpp"

namespace clrig {

// The comparison with default options, if the runs have anything to compare.
std::optional<Analysis> default_analysis(const std::vector<Run>& runs);

void write_report(const std::vector<Run>& runs, const fs::path& file);

}  // namespace clrig
