// The flags of `clrig run`, which `verify`, `bisect` and the gate use too.
#pragma once

#include "harness/cli/options.hpp"
#include "harness/gate/gate.hpp"
#include "harness/runner/run_options.hpp"

namespace clrig {

// Adds the flags that mean the same in `run`, `verify` and `bisect`.
void add_running_options(const Parser& parser, RunOptions& options);

// Takes the words that follow "run". Throws UsageError.
gate::ParsedRun parse_run_for_gate(Words words);

}  // namespace clrig
