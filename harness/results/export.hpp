// Exports a run in other tools' formats.
#pragma once

#include <string>

#include "harness/model/expectations.hpp"

namespace clrig {

// One row for each record, with a column for each axis and metric.
std::string to_csv(const Run& run);
// Google Benchmark's JSON: a trial is a repetition, and its time is the time per step.
std::string to_gbench(const Run& run);
// One test case for each cell. One with only known failures is skipped.
std::string to_junit(const Run& run, const Expectations& expectations);

}  // namespace clrig
