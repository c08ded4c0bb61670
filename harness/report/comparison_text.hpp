// A comparison for a terminal, a CI service and a pull request.
#pragma once

#include "harness/analysis/compare/compare.hpp"

namespace clrig {

void print_analysis(const Analysis& analysis);

// A test case for each row, finding and gap. What is inconclusive is skipped, unless it is to fail.
std::string to_junit(const Analysis& analysis, bool inconclusive_fails);

// Short enough for a comment, however large the comparison.
std::string to_markdown(const Analysis& analysis);

}  // namespace clrig
