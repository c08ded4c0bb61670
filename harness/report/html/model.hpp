#pragma once

#include "harness/report/html/limits.hpp"
#include "harness/report/html/report_input.hpp"

namespace clrig::report {

// All that the page says, for the Python package to draw. Its size is bounded by the limits.
Json model_of(const ReportInput& input, const PageLimits& limits);

}  // namespace clrig::report
