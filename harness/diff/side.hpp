// A driver and a device on which programs are recorded and launches are replayed.
#pragma once

#include "harness/runner/driver_set.hpp"
#include "harness/trace/records.hpp"

namespace clrig::diff {

struct Side {
  // What a trial on that device needs, apart from its work.
  TrialConfig config;
  trace::TraceOrigin origin;
  // Known once a worker has replayed something there.
  std::optional<trace::DeviceTraits> traits;
  // Whether the program was recorded here, just now.
  bool has_recorded = false;

  // "pocl-7.1", or "slow (emulated)".
  [[nodiscard]] std::string title() const;
};

// Takes the driver's first device that any of the selectors matches, or that has the preferred id if several
// do. Throws UsageError if none does, and std::runtime_error if the driver has no device.
Side side_of(const DriverSet& drivers, const std::string& driver, const Words& selectors,
             const std::string& preferred_device = "");

// Runs a program once under the layer, and judges it as the scenario `program` does. Its output is the
// evidence "output.txt".
TrialResult run_program(const Side& side, const Command& command, const Environment& variables = {});

}  // namespace clrig::diff
