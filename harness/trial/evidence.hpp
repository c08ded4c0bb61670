// Records a failure in a trial's result: its signature, the tail of the output, and the evidence files.
#pragma once

#include "harness/model/trial.hpp"
#include "harness/process/child_process.hpp"

namespace clrig {

// Returns the failure with its output and signature filled in.
Failure failure_with_signature(const Failed& failed, const std::string& output);

void record_outcome(const Failed& failed, const std::string& output, TrialResult& result);
// Adds the process's output and stacks to the evidence, in files whose names begin with `prefix`.
void add_evidence(const ChildProcess& process, const std::string& prefix, TrialResult& result);
// Calls both record_outcome() and add_evidence().
void record_failure(const ChildProcess& process, const Failed& failed, TrialResult& result);

// Turns a trial that has passed into a violation of the scenario's `check`. Its metrics become the failure's
// figures.
void record_violation(std::string check, std::string message, TrialResult& result);

// Collects several failed checks, and records them as one violation.
class Violations {
 public:
  void add(const char* check, std::string clause);
  // Does nothing if there are none.
  void record(TrialResult& result) const;

 private:
  std::vector<std::string> checks_;
  std::vector<std::string> clauses_;
};

// Removes all metrics, so that a failed trial is never counted as a measurement.
void drop_metrics(Trial& trial);

// Adds a sentence to the diagnosis of a trial that did not pass.
void add_diagnosis(const std::string& sentence, TrialResult& result);
// Makes the trial `unsupported`, because its failure has turned out not to be the driver's. The evidence is
// kept.
void mark_unsupported(std::string message, TrialResult& result);

}  // namespace clrig
