// `clrig bundle`: chooses a fault of a run, shrinks its case and writes the bundle.
#pragma once

#include "harness/bundle/retry.hpp"
#include "harness/runner/callbacks.hpp"

namespace clrig::bundle {

struct BundleOptions {
  std::string run;
  std::string out;
  std::optional<std::string> signature;
  std::optional<std::string> driver;
  bool no_shrink = false;
  bool trust = false;
  bool reproducer = false;
};

// Returns the bundle as it was written. `budget` limits the shrinking.
Bundle create_bundle(const BundleOptions& options, Seconds budget, const TrialCallback& on_trial,
                     const MessageCallback& on_note);

}  // namespace clrig::bundle
