// The HTML report. Everything in it is decided here; the Python package only draws.
#pragma once

#include <optional>

#include "harness/analysis/compare.hpp"

namespace clrig {

// Absent if the runs have nothing to compare.
std::optional<Analysis> analysis_of(std::span<const Run> runs, const CompareOptions& options);

// If the last run has a verdict, that stands in place of a comparison.
void write_report(std::span<const Run> runs, const fs::path& file, const CompareOptions& options = {});

// Into the last run's folder. Only complains if that fails: running and gating need
// no Python.
std::optional<fs::path> try_report(std::span<const Run> runs, const CompareOptions& options);
inline std::optional<fs::path> try_report(const Run& run, const CompareOptions& options) {
  return try_report(std::span(&run, 1), options);
}

}  // namespace clrig
