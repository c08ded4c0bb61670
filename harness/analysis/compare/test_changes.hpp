// A test of the user's suite that does not do the same under the baseline and the candidate.
#pragma once

#include "harness/model/test_results.hpp"

namespace clrig {

struct TestChange {
  std::string name;
  TestState baseline = TestState::absent;
  TestState candidate = TestState::absent;
  TestVerdict verdict = TestVerdict::worse;
  // "failed 4 of 4 times, against 0 of 4".
  std::string reason;
  // What the failure said: the candidate's, or else the baseline's.
  std::string message;
  // The reason in the expectation that names the test.
  std::optional<std::string> expected;
  std::string scenario;
  Axes axes;
  std::vector<std::string> devices;
  // The case and its place, as in the rows of the comparison.
  std::string title;
  std::string baseline_driver;
  std::string candidate_driver;
  bool emulated = false;

  [[nodiscard]] bool is_finding() const {
    return verdict != TestVerdict::better && candidate != TestState::pass && !expected;
  }

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("baseline", self.baseline);
    field("candidate", self.candidate);
    field("verdict", self.verdict);
    field("reason", self.reason);
    field("message", self.message);
    field("expected", self.expected);
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("devices", self.devices);
    field("title", self.title);
    field("baseline_driver", self.baseline_driver);
    field("candidate_driver", self.candidate_driver);
    field("emulated", self.emulated);
  }
};

}  // namespace clrig
