// From a failure to its record: the signature, the tail of the output, and the evidence folder's files.
#pragma once

#include "harness/model/trial.hpp"
#include "harness/process/child_process.hpp"

namespace clrig {

// With its output and signature filled in.
Failure failure_with_signature(const Failed& failed, const std::string& output);

void record_outcome(const Failed& failed, const std::string& output, TrialResult& result);
// Its output and stacks, in files whose names begin with `prefix`.
void add_evidence(const ChildProcess& process, const std::string& prefix, TrialResult& result);
// Both of the above.
void record_failure(const ChildProcess& process, const Failed& failed, TrialResult& result);

// For a trial that had passed until its scenario weighed what it found. Its metrics become the failure's
// figures.
void record_violation(std::string check, std::string message, TrialResult& result);

// Several broken rules, as one violation.
class Violations {
 public:
  void add(const char* check, std::string clause);
  // Does nothing if there are none.
  void record(TrialResult& result) const;

 private:
  std::vector<std::string> checks_;
  std::vector<std::string> clauses_;
};

// A failure is never a figure.
void drop_metrics(Trial& trial);

// Adds a sentence to the diagnosis of a trial that did not pass.
void add_diagnosis(const std::string& sentence, TrialResult& result);
// Makes it `unsupported`: the failure has turned out not to be the driver's. The evidence is kept.
void mark_unsupported(std::string message, TrialResult& result);

}  // namespace clrig
