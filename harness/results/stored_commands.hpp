#pragma once

#include "harness/model/run.hpp"

namespace clrig::masking {

// If a run that has been read holds a command with unmasked secrets, gives it the words, name and digest that
// a new run of it would have. So the two pair, and what is said about the stored one has no secret.
void mask_stored_commands(Run& run);

}  // namespace clrig::masking
