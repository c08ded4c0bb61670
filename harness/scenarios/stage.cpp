#include "harness/scenarios/stage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/results/signature.hpp"

namespace clrig {
namespace {

// The rest is in the evidence folder.
constexpr std::size_t output_in_record = 2000;

// Ends the play. Not a std::exception, since it is no error of clrig's.
struct Halted {};

Failure completed(const Participant& process, const Failed& failed) {
  Failure failure = failed.failure;
  const std::string& output = process.output();
  failure.output = output.substr(output.size() - std::min(output.size(), output_in_record));
  failure.signature = signature_of(failed.outcome, failure);
  return failure;
}

void add_evidence(const Participant& process, const std::string& prefix, Recording& recording) {
  if (!process.output().empty()) recording.evidence[prefix + "output.txt"] = process.output();
  if (!process.stacks().empty()) recording.evidence[prefix + "stacks.txt"] = process.stacks();
}

// A failure is never a figure.
void drop_metrics(Trial& trial) {
  trial.metrics.clear();
  for (auto& device : trial.devices) device.metrics.clear();
  for (auto& process : trial.processes) process.metrics.clear();
}

}  // namespace

void record_failure(const Participant& process, const Failed& failed, Recording& recording) {
  recording.trial.outcome = failed.outcome;
  recording.trial.failure = completed(process, failed);
  if (failed.outcome != Outcome::unsupported) {
    recording.evidence["failure.txt"] = failed.failure.message + '\n';
    add_evidence(process, "", recording);
  }
}

Recording Stage::perform(const Setting& setting, void (*play)(Stage&)) {
  Recording recording;
  Trial& trial = recording.trial;
  for (const auto& device : setting.devices) trial.devices.push_back({device});
  try {
    Stage stage(setting, trial);
    try {
      play(stage);
    } catch (const Halted&) {
      stage.cause_ = stage.first_failed();
    }
    stage.wind_down();
    stage.record(recording);
  } catch (const std::exception& error) {
    trial.outcome = Outcome::harness_error;
    trial.failure = {.message = error.what(), .signature = std::string(name_of(trial.outcome))};
  }
  if (trial.outcome != Outcome::pass) drop_metrics(trial);
  return recording;
}

Stage::Stage(const Setting& setting, Trial& trial)
    : setting_(&setting),
      trial_(&trial),
      crew_(setting.hang_after),
      gpus_(crew_, setting.monitored),
      idle_gpus_(gpus_.sample()) {}

Worker& Stage::start_worker(const std::string& device) {
  if (first_failed() != nullptr) throw Halted{};
  Participant& process = crew_.start({{setting_->worker}, setting_->driver.environment});
  process.tell(Prepare{setting_->driver.pin, device, setting_->axes});
  return workers_.emplace_back(Worker{&process, device});
}

void Stage::wait(const std::function<bool()>& done, Time deadline) {
  crew_.wait_until([&] { return first_failed() != nullptr || done(); }, deadline);
  if (first_failed() != nullptr) throw Halted{};
}

// A driver's failure outranks the outcomes that say nothing about it.
const Worker* Stage::first_failed() const {
  const Worker* other = nullptr;
  for (const Worker& worker : workers_) {
    const auto& failed = worker.process->failed();
    if (failed && is_failure(failed->outcome)) return &worker;
    if (failed && other == nullptr) other = &worker;
  }
  return other;
}

// After a failure too, the others verify their work and finish, so that each has an outcome of its own.
void Stage::wind_down() {
  for (const Worker& worker : workers_) {
    worker.process->page().stop = true;
    worker.process->tell(Finish{});
  }
  crew_.wait_until([&] { return std::ranges::all_of(workers_, &Participant::is_done, &Worker::process); });
  if (const auto problem = gpus_.problem()) trial_->warnings.push_back(*problem);
  if (!crew_.dismiss())
    trial_->warnings.emplace_back("a process would not die, and may still hold the device");
}

void Stage::record(Recording& recording) {
  const auto outcome_of = [](const Worker& worker) {
    const auto& failed = worker.process->failed();
    return failed ? failed->outcome : Outcome::pass;
  };
  if (cause_ == nullptr || !is_failure(outcome_of(*cause_))) cause_ = first_failed();

  trial_->outcome = Outcome::pass;
  for (const Worker& worker : workers_) {
    const std::string prefix = fmt::format("process-{}-", trial_->processes.size());
    trial_->processes.push_back({worker.role, worker.device, outcome_of(worker), worker.metrics});
    const auto& failed = worker.process->failed();
    if (!failed) continue;
    trial_->processes.back().signature = completed(*worker.process, *failed).signature;
    if (&worker == cause_) {
      record_failure(*worker.process, *failed, recording);
    } else {
      add_evidence(*worker.process, prefix, recording);
    }
  }
}

}  // namespace clrig
