// Describes a bundle for readers without clrig, and lists how a replay's host differs from the bundle's.
#pragma once

#include "harness/bundle/bundle.hpp"

namespace clrig::bundle {

// Markdown, ready to paste into a bug report.
std::string summary_of(const BundleContents& contents);

// The text of a plan.toml that runs the one case.
std::string plan_text(const Bundle& bundle, const Case& what);

// "contention processes=2", or "listing devices".
std::string title_of(const Bundle& bundle);
// "3 of 10 trials".
std::string frequency_of(const Bundle& bundle);
// Says what was removed, and warns that short or common names may remain.
std::string privacy_note(const Bundle& bundle);

struct ReplayDifference {
  std::string what;
  std::string there;
  std::string here;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("there", self.there);
    field("here", self.here);
  }
};

// What differs between the bundle's host and a replay's, which must have at least one sitting. A value that
// was redacted is unknown, and so is not listed.
std::vector<ReplayDifference> differences(const Bundle& bundle, const Run& replay);

}  // namespace clrig::bundle
