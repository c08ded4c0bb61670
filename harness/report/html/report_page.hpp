// Writes the HTML report: this folder decides what it says, and the Python package in reports/ draws it.
#pragma once

#include <optional>

#include "harness/report/html/report_input.hpp"

namespace clrig {

using report::analysis_of;

// Where to save each chart as a file too.
struct ChartFiles {
  fs::path folder;
  // "svg" or "png".
  std::string format;
};

// Throws if there is no Python to draw with.
void write_report(const report::ReportRequest& request, const fs::path& file,
                  const std::optional<ChartFiles>& charts = {});

// Writes the report into the last run's folder. If that fails it only prints an error, because running and
// gating must not need Python.
std::optional<fs::path> try_report(std::span<const Run> runs, const CompareOptions& options);
inline std::optional<fs::path> try_report(const Run& run, const CompareOptions& options) {
  return try_report(std::span(&run, 1), options);
}

}  // namespace clrig
