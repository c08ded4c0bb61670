// Lists the tests of the user's suite that changed between two drivers.
#pragma once

#include "harness/analysis/compare/test_changes.hpp"
#include "harness/output/document.hpp"

namespace clrig {

// Adds a table for each case and pair of drivers, with a limited number of tests of each verdict.
void add_test_changes(Document& out, const std::vector<TestChange>& changes);
// Adds a JUnit test case for each change.
void add_test_change_cases(Document& out, const std::string& group, const std::vector<TestChange>& changes);

}  // namespace clrig
