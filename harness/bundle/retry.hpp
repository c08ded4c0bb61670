// Runs a bundle's case again on this host, and judges whether the fault is reproduced.
#pragma once

#include <functional>
#include <memory>

#include "harness/bundle/bundle.hpp"
#include "harness/runner/health.hpp"
#include "harness/runner/plan_runner.hpp"

namespace clrig::bundle {

// A replay gives up after this many failures that are not the bundle's, since each may be a hang.
inline constexpr std::size_t most_other_failures = 3;

// The number of tries after which a fault with that observed rate is missed only once in a hundred times.
std::size_t tries_for(Rate rate);

// Why the trial is no evidence for or against the fault. Absent if it is evidence.
std::optional<std::string> obstacle_in(const Trial& trial);

struct ReplayCounts {
  // The trials that passed or failed.
  std::size_t tries = 0;
  std::size_t passed = 0;
  // The signature of each failure, in trials and outside them.
  std::vector<std::string> signatures;
  // Whether the replay was emulated, whatever the bundle was.
  bool emulated = false;
  // The bundle's planted faults that the driver did not have.
  std::vector<std::string> unplanted;
  // Why the replay ended early.
  std::optional<std::string> obstacle;
  // Names the variables that the replay ran without, and how to give them. Passing trials then clear nothing.
  std::optional<std::string> lacking;
};

// Runs at most the plan's number of trials. `driver_set` has one driver. The run has one cell, or none if
// only listing devices can be tried. Unless `persist` is set, it gives up after most_other_failures.
ReplayCounts retry(const Bundle& bundle, const Driver& driver, std::unique_ptr<DriverSet> driver_set,
                   RunWriter& writer, const Catalogue& catalogue, RunListener& listener, bool persist);

enum class ReplayVerdict : std::uint8_t { reproduced, different_failure, not_reproduced, could_not_run };
constexpr auto names_of(ReplayVerdict /*tag*/) {
  return std::array{"reproduced", "different-failure", "not-reproduced", "could-not-run"};
}

ReplayVerdict result_of(const Bundle& bundle, const ReplayCounts& tally);
// The 95% upper bound on the fault's rate here. Absent unless the replay was complete and nothing failed.
std::optional<double> rate_bound(const Bundle& bundle, const ReplayCounts& tally);
std::string explain(const Bundle& bundle, const ReplayCounts& tally);

// Called with each trial as it ends.
using TrialCallback = std::function<void(const Trial&)>;

// Runs single trials for shrinking, on the bundle's driver and devices. Keeps each case's latest failure.
class Rerunner {
 public:
  // Throws std::runtime_error unless the run's driver, variables and devices are here, and no other clrig
  // is measuring those.
  Rerunner(const Bundle& bundle, Plan plan, const Catalogue& catalogue, TrialCallback on_trial);

  // Whether the fault occurred. Absent if the trial neither passed nor failed, or could not be run.
  std::optional<bool> occurs(const Case& what);

  [[nodiscard]] const DriverRecord& driver() const { return driver_set_.drivers().front(); }
  [[nodiscard]] const TrialResult& example_of(const Case& what) const { return examples_.at(what.axes); }
  [[nodiscard]] bool wedged() const { return wedged_; }

 private:
  const Bundle* bundle_;
  const Catalogue* catalogue_;
  Plan plan_;
  TrialCallback on_trial_;
  DriverSet driver_set_;
  std::optional<DeviceLock> device_lock_;
  Health health_;
  std::map<Axes, TrialResult> examples_;
  bool wedged_ = false;
};

}  // namespace clrig::bundle
