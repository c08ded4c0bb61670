// The result of `clrig doctor`, for a terminal and as JSON.
#pragma once

#include "harness/doctor/diagnose.hpp"
#include "harness/output/document.hpp"

namespace clrig::doctor {

// Secrets in the diagnosis are masked.
Document document_of(const HostFacts& facts, const Diagnosis& diagnosis);

}  // namespace clrig::doctor
