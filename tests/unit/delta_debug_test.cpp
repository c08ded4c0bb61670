#include "harness/stats/delta_debug.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace clrig {
namespace {

using ::testing::UnorderedElementsAreArray;

Experiment failing_with_any(const std::vector<Changes>& causes, int& experiments) {
  return [&experiments, causes](const Changes& made) {
    ++experiments;
    return std::ranges::any_of(causes,
                               [&](const Changes& cause) { return std::ranges::includes(made, cause); });
  };
}

TEST(DeltaDebug, FindsAnyOneChangeInFewExperiments) {
  for (std::size_t culprit = 0; culprit < 100; ++culprit) {
    int experiments = 0;
    EXPECT_EQ(find_causes(100, failing_with_any({{culprit}}, experiments), 3),
              std::vector<Changes>(1, {culprit}));
    EXPECT_LE(experiments, 15);
  }
}

TEST(DeltaDebug, TellsChangesThatFailOnlyTogetherFromThoseThatEachFail) {
  for (const auto& causes :
       std::vector<std::vector<Changes>>{{{3, 17}}, {{3}, {17}}, {{0, 9, 19}, {4}, {5, 6}}}) {
    int experiments = 0;
    EXPECT_THAT(find_causes(20, failing_with_any(causes, experiments), 3), UnorderedElementsAreArray(causes));
  }
}

TEST(DeltaDebug, StopsAtTheMostAskedFor) {
  int experiments = 0;
  EXPECT_EQ(find_causes(5, failing_with_any({{0}, {1}, {2}}, experiments), 2).size(), 2);
  EXPECT_TRUE(find_causes(0, failing_with_any({}, experiments), 2).empty());
}

}  // namespace
}  // namespace clrig
