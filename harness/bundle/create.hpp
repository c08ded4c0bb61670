// `clrig bundle`: chooses a fault of a run, shrinks its case and writes the bundle.
#pragma once

#include "harness/bundle/retry.hpp"

namespace clrig::bundle {

struct BundleOptions {
  std::string run;
  std::string out;
  std::optional<std::string> signature;
  std::optional<std::string> driver;
  bool no_shrink = false;
  bool trust = false;
};

// Returns the bundle as it was written. `budget` limits the shrinking.
Bundle create_bundle(const BundleOptions& options, Seconds budget, const TrialCallback& on_trial);

}  // namespace clrig::bundle
