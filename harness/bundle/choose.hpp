// Chooses one fault of a run for a bundle. Nothing is run.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

struct Wanted {
  // A signature or a prefix of one.
  std::optional<std::string> signature;
  std::optional<std::string> driver;
};

// The smallest cell that has the fault, and a real one before an emulated one. Throws UsageError unless
// exactly one signature fits.
BundleContents choose_fault(const Run& run, const Wanted& wanted, const Catalogue& catalogue);

// Adds evidence files to the bundle. It leaves out what would make it large, and says so in its remarks.
void take_evidence(Files evidence, BundleContents& contents);

}  // namespace clrig::bundle
