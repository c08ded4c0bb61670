// Short descriptions of drivers and failures, for progress messages and summaries.
#pragma once

#include "harness/protocol/outcome.hpp"

namespace clrig {

// "pocl-7.1", or "flaky (emulated)".
std::string labelled(const std::string& driver, bool emulated);
// "crash in phase build: killed by SIGSEGV in clBuildProgram", on one line.
std::string describe_failure(Outcome outcome, const Failure& failure);

}  // namespace clrig
