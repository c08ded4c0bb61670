// Chooses one fault of a run for a bundle. Nothing is run.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

// The smallest cell that has the fault, and a real one before an emulated one. Throws UsageError unless
// exactly one signature is or begins with `start`.
BundleContents choose_fault(const Run& run, const std::string& start,
                            const std::optional<std::string>& driver, const Catalogue& catalogue);

// Adds evidence files to the bundle. It leaves out what would make it large, and says so in its remarks.
void take_evidence(Files evidence, BundleContents& contents);

}  // namespace clrig::bundle
