// Emulates drivers that refuse contexts: a limit on their number, exclusive use, and a lock that outlives its
// owner.
#pragma once

#include <vector>

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/fault.hpp"

namespace clrig::layer {

// `rules` are limit, exclusive and stuck faults. They hold among the processes of one trial.
void limit_contexts(cl_icd_dispatch& table, std::vector<Fault> rules);

}  // namespace clrig::layer
