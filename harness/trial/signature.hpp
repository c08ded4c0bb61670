// Computes the signature by which failures are grouped and matched.
#pragma once

#include <string>

#include "harness/protocol/outcome.hpp"

namespace clrig {

// A signature is the same for the same fault in any run, such as
// "api-error:context:clCreateContext:CL_OUT_OF_RESOURCES". Users store signatures, so the form must not
// change.
std::string signature_without_stack(Outcome outcome, const Failure& failure);
// For a crash that has a stack, which says more than the phase and the call of another thread.
std::string signature_with_stack(const Failure& crash, const StackTop& stack, std::string_view output);

}  // namespace clrig
