// Writes the HTML report: this folder decides what it says, and the Python package in reports/ draws it.
#pragma once

#include <optional>

#include "harness/diff/findings.hpp"
#include "harness/report/html/report_input.hpp"

namespace clrig {

// Where to save each chart as a file too.
struct ChartFiles {
  fs::path folder;
  // "svg" or "png".
  std::string format;
};

// Reads the runs, or the one folder of runs, at `paths` into the request, and returns the file that it wrote.
// Throws UsageError, or std::runtime_error if there is no Python to draw with.
fs::path report_on(const Words& paths, report::ReportRequest request, const std::optional<std::string>& out,
                   const std::optional<ChartFiles>& charts);

// Writes the report into the last run's folder. If that fails it only prints an error, because running and
// gating must not need Python.
std::optional<fs::path> try_report(std::span<const Run> runs, const CompareOptions& options);
std::optional<fs::path> try_report(const report::ReportRequest& request);
// The same for the folder of `clrig diff`.
std::optional<fs::path> try_diff_report(const diff::DiffResult& result);

}  // namespace clrig
