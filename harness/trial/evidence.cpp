#include "harness/trial/evidence.hpp"

#include <algorithm>
#include <utility>

#include "harness/trial/signature.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// How many bytes of output a trial's record keeps. The rest is in the evidence folder.
constexpr std::size_t output_in_record = 2000;

// After a dying process's own output, Open MPI prints a backtrace or a report on a daemon that did not start.
// This cuts that off, so that the process's own last line can go into the signature.
std::string_view without_mpi_trailer(std::string_view output) {
  const auto mark =
      std::min(output.find("*** Process received signal ***"), output.find(" ORTE_ERROR_LOG: "));
  const auto line = mark == std::string_view::npos ? mark : output.rfind('\n', mark);
  return line == std::string_view::npos ? output : output.substr(0, line + 1);
}

}  // namespace

Failure failure_with_signature(const Failed& failed, const std::string& output) {
  Failure failure = failed.failure;
  const std::string_view own = without_mpi_trailer(output);
  failure.output = own.substr(own.size() - std::min(own.size(), output_in_record));
  failure.signature = signature_without_stack(failed.outcome, failure);
  if (failed.outcome == Outcome::crash && failure.stack)
    failure.signature_without_stack =
        std::exchange(failure.signature, signature_with_stack(failure, *failure.stack, own));
  return failure;
}

void record_outcome(const Failed& failed, const std::string& output, TrialResult& result) {
  result.trial.outcome = failed.outcome;
  result.trial.failure = failure_with_signature(failed, output);
  if (failed.outcome != Outcome::unsupported) result.evidence["failure.txt"] = failed.failure.message + '\n';
}

void add_evidence(const ChildProcess& process, const std::string& prefix, TrialResult& result) {
  if (!process.output().empty()) result.evidence[prefix + "output.txt"] = process.output();
  if (!process.stacks().empty()) result.evidence[prefix + "stacks.txt"] = process.stacks();
}

void record_failure(const ChildProcess& process, const Failed& failed, TrialResult& result) {
  record_outcome(failed, process.output(), result);
  if (failed.outcome != Outcome::unsupported) add_evidence(process, "", result);
}

void record_violation(std::string check, std::string message, TrialResult& result) {
  Trial& trial = result.trial;
  record_outcome({Outcome::violation,
                  {.phase = Phase::ready,
                   .check = std::move(check),
                   .message = std::move(message),
                   .figures = {trial.metrics.begin(), trial.metrics.end()}}},
                 "", result);
  drop_metrics(trial);
}

void Violations::add(const char* check, std::string clause) {
  checks_.emplace_back(check);
  clauses_.push_back(std::move(clause));
}

void Violations::record(TrialResult& result) const {
  if (!checks_.empty()) record_violation(join(checks_, "+"), join(clauses_, "; "), result);
}

void drop_metrics(Trial& trial) {
  trial.metrics.clear();
  trial.lower_bounds.clear();
  for (auto& device : trial.devices) {
    device.metrics.clear();
    device.latency_percentiles.clear();
  }
  for (auto& process : trial.processes) process.metrics.clear();
}

void add_diagnosis(const std::string& sentence, TrialResult& result) {
  auto& failure = result.trial.failure;
  if (!failure) return;
  failure->diagnosis = failure->diagnosis ? *failure->diagnosis + ' ' + sentence : sentence;
  result.evidence["failure.txt"] += sentence + '\n';
}

void mark_unsupported(std::string message, TrialResult& result) {
  const Failure was = result.trial.failure.value_or(Failure{});
  result.evidence["failure.txt"] += message + '\n';
  record_outcome({Outcome::unsupported, {.phase = was.phase, .message = std::move(message)}}, was.output,
                 result);
  for (auto& process : result.trial.processes) {
    if (process.outcome == Outcome::pass) continue;
    process.outcome = Outcome::unsupported;
    process.signature.reset();
  }
}

}  // namespace clrig
