// `clrig run` on this host: plans the cells, runs their trials, and adds trials where a verdict needs them.
#pragma once

#include "harness/runner/more_trials.hpp"
#include "harness/runner/run_request.hpp"

namespace clrig {

using AfterTrials = std::function<void(RunWriter&, const DriverSet&, const MessageCallback&)>;

class LocalRun {
 public:
  // Lists the drivers' devices and makes the cells, but writes nothing. `has_baseline` says that the run will
  // be compared even if it has one driver. Throws UsageError, or std::runtime_error if there is no device.
  LocalRun(const RunOptions& options, const Catalogue& catalogue, bool has_baseline, RunCallbacks callbacks);

  [[nodiscard]] const Run& planned() const { return request_.run; }
  // "3 cells, 4 trials each: 12 trials to run, in about 20 s".
  [[nodiscard]] std::string outline(const Run& run) const;
  // For a dry run. Throws if a driver that must be tested has no cells.
  void check_drivers() const;

  // The budget counts from construction, without the time spent waiting for another clrig.
  // `after_trials` is called while the devices are still locked.
  [[nodiscard]] Run run(const Judge& judge, double margin_percent, std::optional<Seconds> budget,
                        const AfterTrials& after_trials) const;

 private:
  void note_idle_drivers() const;
  void note_unavailable_cells() const;

  Time began_ = Clock::now();
  const Catalogue* catalogue_;
  RunCallbacks callbacks_;
  RunRequest request_;
  DriverSet driver_set_;
};

}  // namespace clrig
