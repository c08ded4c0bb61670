// Lists what differs between two sets of trials besides the driver, and so might explain a change.
#pragma once

#include <span>

#include "harness/model/run.hpp"

namespace clrig {

struct EnvironmentDiff {
  // The fact's name, such as "kernel" or "firmware".
  std::string what;
  std::string baseline;
  std::string candidate;
  // Set only for the workload library, whose digests alone would not tell the user what changed: "Your
  // program".
  std::string changed_work;

  bool operator==(const EnvironmentDiff&) const = default;
  [[nodiscard]] std::string sentence() const;
  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("baseline", self.baseline);
    field("candidate", self.candidate);
  }
};

// One driver's trials, and the runs that they are from.
struct Provenance {
  std::span<const Run> runs;
  std::vector<const Trial*> trials;
  // Sittings in addition to those of the runs.
  std::vector<const Sitting*> sittings;
};

// Whether to list differences in the driver itself, which a comparison of drivers expects.
enum class DriverDiffs : bool { left_out, included };

std::vector<EnvironmentDiff> environment_diffs_between(const Provenance& baseline,
                                                       const Provenance& candidate,
                                                       DriverDiffs driver_diffs = DriverDiffs::left_out);

}  // namespace clrig
