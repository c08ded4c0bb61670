// Masks secrets in the commands of runs that were stored without masking.
#pragma once

#include "harness/model/run.hpp"

namespace clrig::masking {

// Gives each such command the words, name and digest that a new run of it would have. The two runs then pair,
// and no output about the stored one shows a secret.
void mask_stored_commands(Run& run);

}  // namespace clrig::masking
