// Supplies `verify` and `bisect` with trials one at a time, until they have a verdict. A trial is either run
// now on a driver and recorded, or read from a stored run.
#pragma once

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/verify.hpp"
#include "harness/runner/run_request.hpp"

namespace clrig {

// A driver's name, or one driver's trials in a stored run.
using DriverOrRun = std::variant<std::string, Run>;

// These read the versions that flags name, and throw UsageError.
DriverOrRun version_named(const std::string& word, const char* flag);
std::vector<DriverOrRun> versions_to_bisect(const Words& drivers, const Words& runs);

class SequentialRun {
 public:
  // Lists the drivers' devices, and writes nothing. `purpose` is the command's name. Throws UsageError.
  SequentialRun(const RunOptions& command, const char* purpose, std::vector<DriverOrRun> versions,
                std::optional<Seconds> budget, RunCallbacks callbacks);
  SequentialRun(const SequentialRun&) = delete;
  SequentialRun& operator=(const SequentialRun&) = delete;
  ~SequentialRun() = default;

  // The cells to test. If any version is a stored run, they are its cells that the plan asks for.
  [[nodiscard]] const std::vector<TestedCell>& subjects() const { return subjects_; }
  [[nodiscard]] const Run& run() const { return writer_ ? writer_->run() : request_.run; }
  // The stored runs, and then run().
  [[nodiscard]] std::vector<Run> all_runs() const;
  // Whether no version gave any trial or incident.
  [[nodiscard]] bool ran_nothing() const;

  // Throws UsageError if the options name a metric that cannot be bisected.
  void check_metric(const BisectOptions& options) const;
  // Call one of these once. They fill in the options that come from the plan.
  [[nodiscard]] Verification run_verify(VerifyOptions options);
  [[nodiscard]] Bisection run_bisect(BisectOptions options);

 private:
  [[nodiscard]] bool asks_for(const Case& asked, const Case& stored) const;
  void take_stored_subjects(const Plan& asked);
  void add_subject(TestedCell subject);
  void adapt(Plan& plan);
  void make_live_cells();
  [[nodiscard]] TrialSource live_trial_source(const DriverRecord& driver);
  // The stored run of that version, or run() for a driver.
  [[nodiscard]] const Run& run_of(std::size_t version) const;
  // Starts the run, and calls `search` once `trial_sources_` has a source for each version.
  void run_trials(const std::function<void()>& search);
  // Says which stored runs are incomplete, and what besides the driver differs between two versions.
  [[nodiscard]] Words caveats(std::size_t older, std::size_t newer) const;

  RunOptions command_;
  std::vector<DriverOrRun> versions_;
  RunCallbacks callbacks_;
  std::optional<Time> deadline_;
  Catalogue catalogue_ = Catalogue::load();
  RunRequest request_;
  std::vector<TestedCell> subjects_;
  std::vector<std::string> incomplete_runs_;
  // A sentence for each of the plan's cases that no stored run has.
  std::vector<std::string> missing_cases_;
  std::unique_ptr<DriverSet> driver_set_;
  std::unique_ptr<RunWriter> writer_;
  std::unique_ptr<PlanRunner> runner_;
  std::vector<TrialSource> trial_sources_;
};

}  // namespace clrig
