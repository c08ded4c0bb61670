// Builds the report model: the JSON that the Python package draws. Each part is in a file of its own.
#pragma once

#include "harness/report/html/limits.hpp"
#include "harness/report/html/report_input.hpp"

namespace clrig::report {

// The whole model. Its size is bounded by the limits.
Json model_of(const ReportInput& input, const PageLimits& limits);

// What the parts of one page share.
struct Page {
  const ReportInput& input;
  PageLimits limits;
  Omissions omissions;
};

// The summary counts all the trials, whatever the limits.
Json answer_model(const Page& page);
Json overview_model(Page& page);
Json cells_model(Page& page);
Json failures_model(Page& page);
Json test_changes_model(Page& page);
Json programs_model(Page& page);
Json runs_model(Page& page);
// These are null where there is nothing to show.
Json comparison_model(Page& page);
Json fleet_model(Page& page);
Json history_model(Page& page);
Json sizing_model(Page& page);
Json sharing_model(Page& page);

}  // namespace clrig::report
