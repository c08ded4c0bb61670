// The verdict of `verify` or `bisect` in words.
#pragma once

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/verify.hpp"
#include "harness/output/document.hpp"

namespace clrig {

// The JSON is the result's, with the path of `run`, and under "statement" the summary that the HTML report
// shows. The text has the failures of `run` and the same summary.
Document document_of(const Verification& result, const Run& run);
Document document_of(const Bisection& result, const Run& run);

}  // namespace clrig
