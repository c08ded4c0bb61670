// A comparison for a terminal, a CI service and a pull request.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/output/document.hpp"

namespace clrig {

// The tables, notes and totals, for a terminal.
Document results_of(const Analysis& analysis, bool inconclusive_fails = false);
// The verdict in one line. If it is undecided, the line says what would decide it.
std::string verdict_line(const Analysis& analysis);

// Both of those, the JSON, and a test for each row, finding and gap. The test of an inconclusive row
// is skipped, unless `inconclusive_fails`.
Document document_of(const Analysis& analysis, bool inconclusive_fails = false);

// A summary that is short enough for a comment on a pull request, however large the comparison.
Document pull_request_summary(const Analysis& analysis);

}  // namespace clrig
