#include "harness/trial/evidence.hpp"

#include <algorithm>

#include "harness/util/words.hpp"
#include "harness/trial/signature.hpp"

namespace clrig {
namespace {

// The rest is in the evidence folder.
constexpr std::size_t output_in_record = 2000;

// Open MPI follows whatever a process said as it died with pages of its own: a backtrace, or the story of a
// daemon that did not start. Their lines begin with "[host:pid]".
std::string_view before_epilogue(std::string_view output) {
  const auto mark =
      std::min(output.find("*** Process received signal ***"), output.find(" ORTE_ERROR_LOG: "));
  const auto line = mark == std::string_view::npos ? mark : output.rfind('\n', mark);
  return line == std::string_view::npos ? output : output.substr(0, line + 1);
}

}  // namespace

Failure signed_failure(const Failed& failed, const std::string& output) {
  Failure failure = failed.failure;
  const std::string_view own = before_epilogue(output);
  failure.output = own.substr(own.size() - std::min(own.size(), output_in_record));
  failure.signature = signature_of(failed.outcome, failure);
  return failure;
}

void record_outcome(const Failed& failed, const std::string& output, Recording& recording) {
  recording.trial.outcome = failed.outcome;
  recording.trial.failure = signed_failure(failed, output);
  if (failed.outcome != Outcome::unsupported)
    recording.evidence["failure.txt"] = failed.failure.message + '\n';
}

void add_evidence(const Participant& process, const std::string& prefix, Recording& recording) {
  if (!process.output().empty()) recording.evidence[prefix + "output.txt"] = process.output();
  if (!process.stacks().empty()) recording.evidence[prefix + "stacks.txt"] = process.stacks();
}

void record_failure(const Participant& process, const Failed& failed, Recording& recording) {
  record_outcome(failed, process.output(), recording);
  if (failed.outcome != Outcome::unsupported) add_evidence(process, "", recording);
}

void record_violation(std::string check, std::string message, Recording& recording) {
  Trial& trial = recording.trial;
  record_outcome({Outcome::violation,
                  {.phase = Phase::ready,
                   .check = std::move(check),
                   .message = std::move(message),
                   .figures = {trial.metrics.begin(), trial.metrics.end()}}},
                 "", recording);
  drop_metrics(trial);
}

void Breaches::add(const char* check, std::string clause) {
  checks_.emplace_back(check);
  clauses_.push_back(std::move(clause));
}

void Breaches::record(Recording& recording) const {
  if (!checks_.empty()) record_violation(join(checks_, "+"), join(clauses_, "; "), recording);
}

void drop_metrics(Trial& trial) {
  trial.metrics.clear();
  trial.lower_bounds.clear();
  for (auto& device : trial.devices) device.metrics.clear();
  for (auto& process : trial.processes) process.metrics.clear();
}

void add_diagnosis(const std::string& sentence, Recording& recording) {
  auto& failure = recording.trial.failure;
  if (!failure) return;
  failure->diagnosis = failure->diagnosis ? *failure->diagnosis + ' ' + sentence : sentence;
  recording.evidence["failure.txt"] += sentence + '\n';
}

void excuse(std::string message, Recording& recording) {
  const Failure was = recording.trial.failure.value_or(Failure{});
  recording.evidence["failure.txt"] += message + '\n';
  record_outcome({Outcome::unsupported, {.phase = was.phase, .message = std::move(message)}}, was.output,
                 recording);
  for (auto& process : recording.trial.processes) {
    if (process.outcome == Outcome::pass) continue;
    process.outcome = Outcome::unsupported;
    process.signature.reset();
  }
}

}  // namespace clrig
