// The first half of a bisection: trying the oldest version beside the newest, and if they are alike beside
// those between, to learn what to search for.
#pragma once

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/sequential_test.hpp"

namespace clrig {

// The positions of an older version and a newer one.
using Span = std::pair<std::size_t, std::size_t>;

struct Lineup {
  std::vector<Contender>* versions = nullptr;
  const std::vector<Subject>* subjects = nullptr;
  const BisectOptions* options = nullptr;
  std::mt19937_64 random;

  [[nodiscard]] Contender& at(std::size_t version) const { return (*versions)[version]; }
  // As the user gave it.
  [[nodiscard]] std::string name_at(std::size_t version) const;
  // Whether the newer one's fault is gone from the older.
  Ruling duel(Span span, std::size_t subject, const std::string& signature);
};

struct Lead {
  std::size_t subject = 0;
  // The oldest version that can run it, and the one that has the symptom.
  Span ends;
  Symptom symptom;
  // What showed it: the first for a failure, the second for a slowdown.
  std::optional<Ruling> ruling;
  std::optional<Comparison> step;
};

// If there is none, gives the result its verdict and reason, and marks the versions that were tried.
std::optional<Lead> test_ends(Lineup& lineup, Bisection& result);

}  // namespace clrig
