// The secrets that this process has been given. Text is masked with them as it enters a run, so that the code
// which stores, compares and prints a run never has one. docs/results.md describes the rules.
#pragma once

#include "harness/masking/secret_set.hpp"
#include "harness/model/driver.hpp"

namespace clrig::masking {

// Starts with the secrets in clrig's own environment. Drivers and commands add theirs as they are read. Only
// the main thread uses it.
SecretSet& known_secrets();

std::string masked(Text text);
// Also adds their secrets to the known ones.
Environment masked_variables(const Environment& variables);

// Restores the secrets of a driver that is about to be started. A variable that holds a mark, as one copied
// from a report does, takes the value of the same variable in clrig's environment. Throws UsageError if there
// is none.
Driver with_secrets(Driver driver);

}  // namespace clrig::masking
