#pragma once

#include <vector>

#include "harness/model/plan.hpp"
#include "harness/model/run.hpp"
#include "harness/process/supervisor.hpp"
#include "harness/scenarios/catalogue.hpp"
#include "harness/trial/trial_context.hpp"

namespace clrig {

// This host's drivers, pinned and listed, with private caches that last as long as it does.
class DriverSet {
 public:
  // Lists each driver's devices, in a process of its own. One that fails gets a record that says how.
  // `beside` gets no record and no cells, and is the other driver of any trial that takes two.
  DriverSet(const std::vector<Driver>& drivers, Seconds hang_after, Permissions permissions = {},
            const std::optional<Driver>& beside = {});

  [[nodiscard]] const std::vector<DriverRecord>& drivers() const { return records_; }
  [[nodiscard]] Seconds hang_after() const { return hang_after_; }
  // A record for each driver that crashed, hung or gave an error while listing.
  [[nodiscard]] const std::vector<TrialResult>& listing_failures() const { return listing_failures_; }

  // Whether the cell's driver and devices are here.
  [[nodiscard]] bool can_run(const Cell& cell) const;

  // Runs one trial of a cell. The record lacks only its id and number. Throws if a full disk spoilt it.
  [[nodiscard]] TrialResult run(const Cell& cell, const Catalogue& catalogue) const;
  // Takes one worker through a workload's start and end, on the real driver without planted faults.
  [[nodiscard]] TrialResult probe(const Cell& cell, const Catalogue& catalogue) const;

 private:
  void list(const Driver& driver);
  void find_gpus();
  [[nodiscard]] OtherDriver as_other(const DriverRecord& record) const;
  [[nodiscard]] std::vector<OtherDriver> others_than(const DriverRecord& driver) const;
  [[nodiscard]] TrialResult run_trial(const Cell& cell, const Catalogue& catalogue, const Scenario& scenario,
                                      bool faults) const;

  Seconds hang_after_;
  Permissions permissions_;
  Supervisor scratch_;
  std::vector<DriverRecord> records_;
  std::map<std::string, PinnedDriver> pinned_;
  std::vector<TrialResult> listing_failures_;
  std::optional<OtherDriver> beside_;
  std::optional<std::string> nvml_problem_;
};

}  // namespace clrig
