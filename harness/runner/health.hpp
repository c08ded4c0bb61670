// Warm-ups before trials, and health checks after failures.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "harness/runner/driver_set.hpp"

namespace clrig {

// Keeps trials independent: kernel caches are warm before a trial, and a device that a failure has wedged
// is reported once, instead of failing every later cell.
class Health {
 public:
  // `report` is called with each failure outside a trial.
  Health(const DriverSet& driver_set, const Catalogue& catalogue, std::function<void(TrialResult)> report)
      : driver_set_(&driver_set), catalogue_(&catalogue), report_(std::move(report)) {}

  // Records that the trial's devices have worked, in any sitting. A device that later stops is then wedged.
  void mark_working(const Trial& passed);
  // Call for a cell before its first trial. What an earlier cell has warmed is not done again.
  void warm_up(const Cell& cell);
  // Call after a trial of the cell has failed. Checks its devices under every driver that worked before.
  void check_after(const Cell& cell);
  [[nodiscard]] bool is_wedged(const Cell& cell) const;

 private:
  // A driver and a device.
  using Target = std::pair<std::string, std::string>;
  enum class TargetState : std::uint8_t { healthy, never_worked, wedged };

  [[nodiscard]] TrialResult probe(const Target& target, const Case& what) const;
  TargetState first_state(const Target& target, const Cell& cell);
  bool warm(const Target& target, const Axes& axes, const std::optional<Command>& command = {});
  [[nodiscard]] bool recovers(const Target& target) const;

  const DriverSet* driver_set_;
  const Catalogue* catalogue_;
  std::function<void(TrialResult)> report_;
  std::set<Target> has_worked_;
  std::map<Target, TargetState> states_;
  std::set<std::pair<Target, Axes>> warmed_;
};

}  // namespace clrig
