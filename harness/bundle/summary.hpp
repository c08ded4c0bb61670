// A bundle in words: for those who do not have clrig, and against the host of a replay.
#pragma once

#include "harness/bundle/bundle.hpp"

namespace clrig::bundle {

// Markdown, ready to paste into a bug report.
std::string summary_of(const BundleContents& contents);

// A plan of the one case.
std::string plan_text(const Bundle& bundle, const Case& what);

// "contention processes=2", or "listing devices".
std::string title_of(const Bundle& bundle);
// "3 of 10 trials".
std::string frequency_of(const Bundle& bundle);
// What was removed, and that a person should look all the same.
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

// Between where the bundle was made and a replay, which has at least one sitting. What was removed
// from the bundle is unknown, and so no difference.
std::vector<ReplayDifference> differences(const Bundle& bundle, const Run& replay);

}  // namespace clrig::bundle
