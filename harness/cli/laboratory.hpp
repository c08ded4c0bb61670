// What `verify` and `bisect` share: trial sources from drivers and stored runs, the run that their live
// trials go into, and the way that a verdict is given.
#pragma once

#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/report/verdict_summary.hpp"

namespace clrig {

// A driver's name, or one driver's side of a stored run.
using DriverOrRun = std::variant<std::string, Run>;

class SequentialRun {
 public:
  // Lists the drivers' devices, and writes nothing. Throws UsageError.
  SequentialRun(const RunOptions& command, const char* purpose, std::vector<DriverOrRun> versions);
  SequentialRun(const SequentialRun&) = delete;
  SequentialRun& operator=(const SequentialRun&) = delete;
  ~SequentialRun() = default;

  // If any entrant is stored, those of its cells that the plan asks for.
  [[nodiscard]] const std::vector<TestedCell>& subjects() const { return subjects_; }
  [[nodiscard]] const Manifest& manifest() const { return request_.run.manifest; }
  void print_subjects() const;

  // The cases of the plan that are no subject, since no stored run has them, in sentences.
  [[nodiscard]] const std::vector<std::string>& missing_cases() const { return missing_cases_; }
  // False if the entrant runs the user's program there, and nothing checks what the program computes.
  [[nodiscard]] bool checks_result(std::size_t version, const TestedCell& subject) const;

  // Starts the run, and calls `inquiry` with one trial source for each entrant.
  void run_trials(const std::function<void(std::vector<TrialSource>&)>& inquiry);

  // Which stored runs are incomplete, and what differs between two trial sources besides the driver, in
  // sentences.
  [[nodiscard]] std::vector<std::string> caveats(std::size_t older, std::size_t newer) const;

  // Stores and prints the result, and writes the report. Throws if nothing could run.
  void publish(Json result, const VerdictSummary& statement) const;

 private:
  [[nodiscard]] bool asks_for(const Case& asked, const Case& stored) const;
  void take_stored_subjects(const Plan& asked);
  void add_subject(TestedCell subject);
  void adapt(Plan& plan);
  void make_live_cells();
  [[nodiscard]] TrialSource live_trial_source(const DriverRecord& driver);
  [[nodiscard]] const Run& run() const { return writer_ ? writer_->run() : request_.run; }

  RunOptions command_;
  std::vector<DriverOrRun> versions_;
  std::optional<Time> deadline_;
  Catalogue catalogue_ = Catalogue::load();
  RunRequest request_;
  std::vector<TestedCell> subjects_;
  std::vector<std::string> incomplete_runs_;
  std::vector<std::string> missing_cases_;
  std::unique_ptr<DriverSet> driver_set_;
  std::unique_ptr<RunWriter> writer_;
  std::unique_ptr<PlanRunner> runner_;
  std::vector<TrialSource> trial_sources_;
};

}  // namespace clrig
