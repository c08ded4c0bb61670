// `clrig size` with a plan or scenario: runs the trials that the search asks for.
#pragma once

#include "harness/analysis/sizing/sizing.hpp"
#include "harness/runner/run_request.hpp"

namespace clrig {

class SizingRun {
 public:
  // Lists the drivers' devices and makes the cells that may be run, but writes nothing. Throws UsageError, or
  // std::runtime_error if there is no device.
  SizingRun(const RunOptions& options, sizing::SizingRequest question, const Catalogue& catalogue,
            RunCallbacks callbacks);

  [[nodiscard]] const Run& planned() const { return request_.run; }

  // The budget includes the trials of earlier sittings, and leaves out time spent waiting for another clrig.
  [[nodiscard]] Run run(std::optional<Seconds> budget) const;

 private:
  void adapt(Plan& plan, const Draft& draft) const;
  void choose_cells();

  Time began_ = Clock::now();
  RunOptions options_;
  sizing::SizingRequest question_;
  const Catalogue* catalogue_;
  RunCallbacks callbacks_;
  RunRequest request_;
  DriverSet driver_set_;
};

}  // namespace clrig
