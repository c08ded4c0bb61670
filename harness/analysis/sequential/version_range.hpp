// The first half of a bisection, which finds the symptom to search for. It compares the oldest version with
// the newest, and if they are alike, with those between.
#pragma once

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/sequential_test.hpp"

namespace clrig {

// The positions of an older version and a newer one.
using VersionSpan = std::pair<std::size_t, std::size_t>;

struct VersionRange {
  std::vector<TrialSource>* versions = nullptr;
  const std::vector<TestedCell>* cells = nullptr;
  const BisectOptions* options = nullptr;
  std::mt19937_64 random;

  [[nodiscard]] TrialSource& at(std::size_t version) const { return (*versions)[version]; }
  // The version's name as the user gave it.
  [[nodiscard]] std::string name_at(std::size_t version) const;
  // Tests whether the newer version's fault is absent from the older.
  FaultVerdict sequential_test(VersionSpan span, std::size_t cell_index, const std::string& signature);
};

struct BisectTarget {
  std::size_t cell_index = 0;
  // The oldest version that can run it, and the one that has the symptom.
  VersionSpan ends;
  Symptom symptom;
  // The evidence: `fault_verdict` for a failure, and `step` for a slowdown.
  std::optional<FaultVerdict> fault_verdict;
  std::optional<Comparison> step;
};

// If no symptom is found, sets the result's verdict and reason, and marks the versions that were tried.
std::optional<BisectTarget> test_ends(VersionRange& range, Bisection& result);

}  // namespace clrig
