// From a run to one of its faults. Nothing is run.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

struct Wanted {
  // Or its start.
  std::optional<std::string> signature;
  std::optional<std::string> driver;
};

// The smallest cell that has the fault, and a real one before an emulated one. Throws UsageError unless
// exactly one signature fits.
BundleContents choose_fault(const Run& run, const Wanted& wanted, const Catalogue& catalogue);

// Leaves out what would make a bundle large, and says so in its remarks.
void take_evidence(Files evidence, BundleContents& contents);

}  // namespace clrig::bundle
