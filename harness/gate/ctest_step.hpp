// `clrig ctest-step`, which the tests made by clrig_add_tests run. Each case records how it ended in its
// folder, and the last test counts those records.
#pragma once

#include "harness/gate/gate.hpp"

namespace clrig::gate {

// Returns an exit status for ctest.
int run_ctest_step(const Words& words, const RunParser& parse_run);

}  // namespace clrig::gate
