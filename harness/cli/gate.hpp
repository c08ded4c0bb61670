// clrig-gate, and the steps of the tests that clrig_add_tests makes.
#pragma once

#include "harness/cli/options.hpp"

namespace clrig {

struct GateResult {
  Exit status = Exit::ok;
  // A baseline was asked for, and no case had one.
  bool had_no_baseline = false;
  // That alone made the status 3.
  bool lacks_only_baseline = false;
  // The run is complete, and each of its trials is `unsupported`.
  bool is_unsupported = false;
};

// Throws only if it cannot write its results.
GateResult run_gate(const Words& words);

// Returns a status for ctest.
int run_ctest_step(const Words& words);

}  // namespace clrig
