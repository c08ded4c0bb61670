#include <gmock/gmock.h>

#include <algorithm>

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/verify.hpp"

namespace clrig {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// One script for each cell, repeated without end: '.' passes, '?' is unsupported, '<' is a ceiling that
// the host had no room for, '~' passes with part of its work unchecked, 'w' is a wrong result, and any other
// letter is a signature.
TrialSource scripted(const std::string& name, const std::vector<std::string>& scripts, double speed = 100) {
  const auto source = [=](std::size_t cell_index, int number) -> std::variant<Trial, std::string> {
    const char letter = scripts[cell_index][static_cast<std::size_t>(number) % scripts[cell_index].size()];
    if (letter == '<') return Trial{.outcome = Outcome::pass, .lower_bounds = {"max_processes"}};
    if (letter == '~')
      return Trial{.outcome = Outcome::pass, .facts = {{unchecked_fact, "a kernel is not checked"}}};
    if (letter == '.')
      return Trial{.outcome = Outcome::pass, .metrics = {{"throughput", speed * (1 + (number % 7 * 0.001))}}};
    if (letter == 'w') return Trial{.outcome = Outcome::wrong_result, .failure = Failure{.signature = "w"}};
    return Trial{.outcome = letter == '?' ? Outcome::unsupported : Outcome::crash,
                 .failure = Failure{.signature = {letter}}};
  };
  return {{{name}}, source};
}

Verification verified(const std::vector<std::string>& broken, const std::vector<std::string>& candidate,
                      const VerifyOptions& options = {}) {
  TrialSource before = scripted("broken", broken);
  TrialSource after = scripted("candidate", candidate);
  return verify(before, after, std::vector<TestedCell>(broken.size()), options);
}

TEST(Verify, ARareFaultIsNotClearedAlongWithACommonOne) {
  EXPECT_EQ(verified({"aaab"}, {"...............b"}).verdict, FixStatus::still_failing);
  const std::string once = "aab" + std::string(1000, 'a');
  EXPECT_EQ(verified({once}, {"."}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({once}, {"."}, {.signature = "a"}).verdict, FixStatus::fixed);
}

TEST(Verify, ACandidateThatCannotRunOrBreaksAnotherCellIsNoFix) {
  EXPECT_EQ(verified({"a"}, {"?"}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"a"}, {"<"}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"?"}, {"."}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"a", "."}, {".", "..b"}).verdict, FixStatus::still_failing);
  EXPECT_EQ(verified({"a", "a"}, {".", "?"}).verdict, FixStatus::inconclusive);
}

TEST(Verify, AKnownFailureIsNeitherAPassNorAnExcuseForTheFault) {
  const VerifyOptions options{.expectations = {{.signature = {"a", "b"}}}};
  const Verification result = verified({"a"}, {".b"}, options);
  EXPECT_EQ(result.verdict, FixStatus::fixed);
  EXPECT_EQ(result.faults.at(0).candidate.of, 90);
  EXPECT_EQ(verified({"a"}, {"b"}, options).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"a"}, {"..a"}, options).verdict, FixStatus::still_failing);
}

TEST(Verify, TheFaultCountsInAnyCellWhateverIsSetAside) {
  EXPECT_EQ(verified({"a", "b"}, {".", "a"}, {.signature = "a"}).verdict, FixStatus::still_failing);
  EXPECT_EQ(verified({"a", "?"}, {".", "a"}).reason, "the candidate has the same failure");
  EXPECT_EQ(verified({"a", "."}, {".", "a"}, {.expectations = {{.signature = {"a"}}}}).verdict,
            FixStatus::still_failing);
  EXPECT_EQ(verified({"a", "."}, {".", "?"}).verdict, FixStatus::inconclusive);
  const Verification aside = verified({"a", "b"}, {".", "b"}, {.signature = "a"});
  EXPECT_EQ(aside.verdict, FixStatus::fixed);
  EXPECT_THAT(aside.notes, Contains("The candidate also failed 3 trials with b."));
}

TEST(Verify, FixedMeansThatARateOfFivePercentIsRuledOut) {
  EXPECT_EQ(verified({"a"}, {".........a"}).verdict, FixStatus::still_failing);
  EXPECT_EQ(verified({"a"}, {std::string(89, '.') + 'a'}).verdict, FixStatus::still_failing);
  const Verification result = verified({"a"}, {"."});
  EXPECT_EQ(result.verdict, FixStatus::fixed);
  EXPECT_LE(result.upper_bound.value_or(1), 0.05);
  EXPECT_EQ(verified({"a"}, {"."}, {.max_rate = 0.5}).faults.at(0).candidate.of, 7);
}

TEST(Verify, WhatWasNotCheckedOrNotTestedIsNotFixed) {
  EXPECT_THAT(verified({"a"}, {"."}, {.unchecked = {0}}).reason, HasSubstr("nothing checked"));
  EXPECT_EQ(verified({"a"}, {"..a"}, {.unchecked = {0}}).verdict, FixStatus::still_failing);
  EXPECT_EQ(verified({"a"}, {"."}, {.not_tested = {"a case"}}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"a"}, {".~"}).verdict, FixStatus::inconclusive);
  EXPECT_EQ(verified({"a"}, {"?"}).not_tested.size(), 1);
  EXPECT_EQ(verified({"a", "."}, {".", "?"}).not_tested.size(), 1);
}

TEST(Verify, OnlyAnExpectationExcusesAWrongResult) {
  EXPECT_EQ(verified({"a", "w"}, {".", "w"}, {.signature = "a"}).verdict, FixStatus::still_failing);
  EXPECT_EQ(
      verified({"a", "w"}, {".", "w"}, {.signature = "a", .expectations = {{.signature = {"w"}}}}).verdict,
      FixStatus::fixed);
}

TEST(Verify, GivesUpOnAFaultThatDoesNotComeBack) {
  const Verification result = verified({"a" + std::string(1000, '.')}, {"."});
  EXPECT_EQ(result.verdict, FixStatus::inconclusive);
  EXPECT_THAT(result.reason, HasSubstr("too rare"));
}

Bisection bisected(const std::vector<std::pair<std::string, double>>& list, BisectOptions options = {}) {
  std::vector<TrialSource> versions;
  versions.reserve(list.size());
  for (const auto& [script, speed] : list)
    versions.push_back(scripted(std::to_string(versions.size()), {script}, speed));
  const Manifest manifest{.metrics = {{"throughput", "", Better::higher, "", true}}};
  options.settings = {&manifest};
  return bisect(versions, {TestedCell{}}, options);
}

TEST(Bisect, StepsOverEndsThatCannotRun) {
  const Bisection result = bisected({{"b", 1}, {"?", 1}, {".", 1}, {"....a", 1}, {"....a", 1}, {"?", 1}});
  EXPECT_EQ(result.verdict, Bisected::found);
  EXPECT_EQ(result.first_bad, "3");
}

TEST(Bisect, ANewestVersionThatCannotRunOrSeldomFailsHidesNoSlowdown) {
  EXPECT_EQ(bisected({{".", 100}, {".", 50}, {"b", 50}}, {.metric = "throughput"}).first_bad, "1");
  EXPECT_EQ(bisected({{".", 100}, {"a", 100}, {"b", 100}}, {.signature = "a"}).first_bad, "1");
  const Bisection result = bisected({{".", 100}, {".", 50}, {"a" + std::string(2000, '.'), 50}});
  EXPECT_EQ(result.first_bad, "1");
  EXPECT_THAT(result.notes, Contains(HasSubstr("too seldom")));
}

TEST(Bisect, DoesNotTakeALuckyOldestVersionForGood) {
  const Bisection result = bisected({{".........a", 1}, {".", 1}, {"...a", 1}});
  EXPECT_EQ(result.verdict, Bisected::inconclusive);
  EXPECT_EQ(result.first_bad, std::nullopt);
}

TEST(Bisect, FindsTheLargeSlowdownAndNotASmallOneBeforeIt) {
  const Bisection result = bisected({{".", 100}, {".", 90}, {".", 90}, {".", 10}, {".", 10}});
  EXPECT_EQ(result.verdict, Bisected::found);
  EXPECT_EQ(result.first_bad, "3");
  EXPECT_THAT(result.notes, Contains(HasSubstr("2 is already worse than 0")));
  EXPECT_EQ(bisected({{".", 100}, {".", 80}, {".", 50}}).first_bad, "1");
}

std::vector<Mark> marks_in(const Bisection& result) {
  std::vector<Mark> marks(result.versions.size());
  std::ranges::transform(result.versions, marks.begin(), &MarkedVersion::mark);
  return marks;
}

TEST(Bisect, MarksTheVersionsThatItTriedThoughItFindsNothing) {
  using enum Mark;
  const Bisection result = bisected({{".", 100}, {"?", 1}, {".", 100}, {".", 100}});
  EXPECT_EQ(result.verdict, Bisected::not_reproduced);
  EXPECT_THAT(marks_in(result), ElementsAre(good, skipped, good, good));
  EXPECT_EQ(result.versions.back().count.of, 31);
  EXPECT_THAT(marks_in(bisected({{"a", 1}, {".", 1}, {"a", 1}})), ElementsAre(bad, untested, bad));
}

TEST(Bisect, SearchesBetweenTwoGoodEnds) {
  using enum Mark;
  for (const auto& middle : {std::pair<std::string, double>("...a", 100), {".", 50}}) {
    const Bisection result = bisected({{".", 100}, {".", 100}, middle, middle, {".", 100}});
    EXPECT_EQ(result.verdict, Bisected::found);
    EXPECT_EQ(result.first_bad, "2");
    EXPECT_THAT(marks_in(result), ElementsAre(good, good, bad, bad, good));
  }
}

TEST(Bisect, BlamesNoVersionForAChangeWithinAMetricsTolerance) {
  std::vector<TrialSource> versions;
  for (const double seconds : {0.1, 0.3, 1.0}) {
    versions.emplace_back(Identity{{std::to_string(versions.size())}}, [=](std::size_t, int number) {
      return Trial{.outcome = Outcome::pass,
                   .metrics = {{"startup_s", seconds * (1 + (number % 7 * 0.001))}}};
    });
  }
  const Manifest manifest{.metrics = {{"startup_s", "s", Better::lower, "", true, Tolerance{50, 0.25}}}};
  EXPECT_EQ(bisect(versions, {TestedCell{}}, {.settings = {&manifest}}).first_bad, "2");
}

TEST(Bisect, BlamesNoVersionForAGradualSlowdown) {
  EXPECT_EQ(bisected({{".", 100}, {".", 97}, {".", 94}, {".", 91}, {".", 88}}).verdict,
            Bisected::inconclusive);
  EXPECT_THAT(bisected({{".", 100}, {".", 70}, {".", 50}}).notes, Contains(HasSubstr("only a part")));
  EXPECT_EQ(bisected({{".", 100}, {".", 100}}).verdict, Bisected::not_reproduced);
}

}  // namespace
}  // namespace clrig
