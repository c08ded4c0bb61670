// Results as text for a terminal.
#pragma once

#include "harness/model/expectations.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// By model, if the run has many hosts.
void print_cells(const Run& run, const Catalogue& catalogue);
void print_failures(const Run& run, const Expectations& expectations = {});

// Each on a line of its own, unless there are more than anyone would read.
void print_some(const std::vector<std::string>& lines, const std::string& label = "");

// "pocl-7.1", or "flaky (emulated)".
std::string labelled(const std::string& driver, bool emulated);
// "crash in phase build: killed by SIGSEGV in clBuildProgram", on one line.
std::string describe_failure(Outcome outcome, const Failure& failure);

}  // namespace clrig
