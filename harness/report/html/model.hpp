// Builds the report model: the JSON that the Python package draws.
#pragma once

#include "harness/report/html/limits.hpp"
#include "harness/report/html/report_input.hpp"

namespace clrig::report {

// The model's size is bounded by the limits.
Json model_of(const ReportInput& input, const PageLimits& limits);

}  // namespace clrig::report
