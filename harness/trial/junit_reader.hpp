// Reads the results of a test suite from JUnit XML, as CTest, GoogleTest, pytest and piglit write it.
#pragma once

#include "harness/model/trial.hpp"

namespace clrig {

// Throws std::invalid_argument, whose message completes "the file ...", unless it is a whole JUnit document.
std::vector<TestRecord> read_junit(std::string_view xml);

// The document as it is, unless it holds a secret. It is then written anew, with its secrets masked.
std::string masked_xml(std::string_view xml);

// Sorts by name. Tests with one name become one test, which fails if any of them does.
void merge_repeated_tests(std::vector<TestRecord>& tests);

}  // namespace clrig
