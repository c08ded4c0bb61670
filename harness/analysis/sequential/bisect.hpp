// Finds the first version in a list that has a failure or a slowdown.
#pragma once

#include "harness/analysis/sequential/slowdown.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig {

// `narrowed`: versions that cannot run lie between the last good one and the first bad one.
enum class Bisected : std::uint8_t { found, narrowed, not_reproduced, inconclusive };
constexpr auto names_of(Bisected /*tag*/) {
  return std::array{"found", "narrowed", "not-reproduced", "inconclusive"};
}

// What a later version has and the oldest lacks: a signature, or else a worse metric.
struct Symptom {
  TestedCell cell;
  std::optional<std::string> signature;
  std::optional<std::string> metric;
  // The later version's figure over the oldest's.
  std::optional<double> ratio;

  static void fields(auto& self, auto&& field) {
    TestedCell::fields(self.cell, field);
    field("signature", self.signature);
    field("metric", self.metric);
    field("ratio", self.ratio);
  }
};

enum class Mark : std::uint8_t { untested, good, bad, skipped };
constexpr auto names_of(Mark /*tag*/) {
  return std::array{"untested", "good", "bad", "skipped"};
}

struct MarkedVersion {
  Identity identity;
  Mark mark = Mark::untested;
  // Why it was skipped.
  std::string reason;
  // Its trials in the symptom's cell, and how many failed with the symptom's signature.
  Count count{};
  // The median of the symptom's metric.
  std::optional<double> value;

  static void fields(auto& self, auto&& field) {
    Identity::fields(self.identity, field);
    field("mark", self.mark);
    field("reason", self.reason);
    Count::fields(self.count, field);
    field("value", self.value);
  }
};

struct Bisection {
  Bisected verdict = Bisected::inconclusive;
  std::string reason;
  // Drivers' names, or stored runs. If the verdict is inconclusive, they are only the likeliest.
  std::optional<std::string> last_good;
  std::optional<std::string> first_bad;
  // The positions of those two versions in the list.
  std::optional<std::pair<std::size_t, std::size_t>> step;
  std::optional<Symptom> symptom;
  // For a slowdown: the first bad version's figure over the last good one's, and its 90% interval.
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
  bool emulated = false;
  std::vector<MarkedVersion> versions;
  std::vector<std::string> notes;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict);
    field("reason", self.reason);
    field("last_good", self.last_good);
    field("first_bad", self.first_bad);
    field("symptom", self.symptom);
    field("ratio", self.ratio);
    field("low", self.low);
    field("high", self.high);
    field("emulated", self.emulated);
    field("versions", self.versions);
    field("notes", self.notes);
  }
};

struct BisectOptions {
  MetricSettings settings;
  // Setting either restricts the search to that kind of symptom. The signature may be a prefix.
  std::optional<std::string> signature;
  std::optional<std::string> metric;
  Expectations expectations;
  std::uint32_t seed = 0;
};

// The versions are oldest first, and all live or all stored.
Bisection bisect(std::vector<TrialSource>& versions, const std::vector<TestedCell>& cells,
                 const BisectOptions& options);

}  // namespace clrig
