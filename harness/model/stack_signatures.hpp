// Lets crashes without a stack pair with those that have one. A run has no stacks if it was made by an
// earlier release, or on a host that denies ptrace.
#pragma once

#include "harness/model/run.hpp"

namespace clrig {

// Gives each crash that has no stack the signature of one that has, and that is the same in all else. One of
// the same case is preferred.
void share_stack_signatures(const std::vector<Run*>& runs);
void share_stack_signatures(std::vector<Run>& runs);

}  // namespace clrig
