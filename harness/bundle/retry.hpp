// Running a bundle's fault again on this host, and what that showed.
#pragma once

#include <functional>
#include <memory>

#include "harness/bundle/bundle.hpp"
#include "harness/runner/health.hpp"
#include "harness/runner/plan_runner.hpp"

namespace clrig::bundle {

// A replay gives up after so many failures that are not the bundle's, since each may be a hang.
inline constexpr std::size_t most_other_failures = 3;

// So many that, for all that the rate shows, a fault that is still there escapes them once in a hundred.
std::size_t tries_for(Rate rate);

// Why a trial says nothing about the driver, if it does not.
std::optional<std::string> obstacle_in(const Trial& trial);

struct ReplayCounts {
  // Those that said something about the driver.
  std::size_t tries = 0;
  std::size_t passed = 0;
  // Of each failure, in trials and outside them.
  std::vector<std::string> signatures;
  // Of what ran, whatever the bundle was.
  bool emulated = false;
  // The bundle's planted faults that the driver did not have.
  std::vector<std::string> unplanted;
  // Why it ended early.
  std::optional<std::string> obstacle;
  // The variables that it ran without, and how to give them. Passing trials then clear nothing.
  std::optional<std::string> lacking;
};

// For at most the trials of the run's plan. `driver_set` has the one driver, and the run one cell, or none if
// listing devices is all that can be done. Unless `persist`, it gives up after most_other_failures.
ReplayCounts retry(const Bundle& bundle, const Driver& driver, std::unique_ptr<DriverSet> driver_set,
                   RunWriter& writer, const Catalogue& catalogue, RunListener& listener, bool persist);

enum class ReplayVerdict : std::uint8_t { reproduced, different_failure, not_reproduced, could_not_run };
constexpr auto names_of(ReplayVerdict /*tag*/) {
  return std::array{"reproduced", "different-failure", "not-reproduced", "could-not-run"};
}

ReplayVerdict result_of(const Bundle& bundle, const ReplayCounts& tally);
// The most that the fault's rate can be here, at 95% confidence. Absent unless it had its chances and nothing
// failed.
std::optional<double> rate_bound(const Bundle& bundle, const ReplayCounts& tally);
std::string explain(const Bundle& bundle, const ReplayCounts& tally);

// Is told of each trial as it ends.
using TrialCallback = std::function<void(const Trial&)>;

// Runs single trials of any case where the bundle's fault was, and keeps the latest of each that had it.
class Rerunner {
 public:
  // Throws std::runtime_error unless the run's driver, variables and devices are here, and no other clrig
  // is measuring those.
  Rerunner(const Bundle& bundle, Plan plan, const Catalogue& catalogue, TrialCallback on_trial);

  // Whether the fault struck. Absent if the trial said nothing about the driver, or could not be run.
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
