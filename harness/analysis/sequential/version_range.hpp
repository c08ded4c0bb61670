// The first half of a bisection: trying the oldest version beside the newest, and if they are alike beside
// those between, to learn what to search for.
#pragma once

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/sequential_test.hpp"

namespace clrig {

// The positions of an older version and a newer one.
using VersionSpan = std::pair<std::size_t, std::size_t>;

struct VersionRange {
  std::vector<TrialSource>* versions = nullptr;
  const std::vector<TestedCell>* subjects = nullptr;
  const BisectOptions* options = nullptr;
  std::mt19937_64 random;

  [[nodiscard]] TrialSource& at(std::size_t version) const { return (*versions)[version]; }
  // As the user gave it.
  [[nodiscard]] std::string name_at(std::size_t version) const;
  // Whether the newer one's fault is gone from the older.
  FaultVerdict sequential_test(VersionSpan span, std::size_t subject, const std::string& signature);
};

struct BisectTarget {
  std::size_t subject = 0;
  // The oldest version that can run it, and the one that has the symptom.
  VersionSpan ends;
  Symptom symptom;
  // What showed it: the first for a failure, the second for a slowdown.
  std::optional<FaultVerdict> fault_verdict;
  std::optional<Comparison> step;
};

// If there is none, gives the result its verdict and reason, and marks the versions that were tried.
std::optional<BisectTarget> test_ends(VersionRange& range, Bisection& result);

}  // namespace clrig
