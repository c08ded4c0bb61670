
#include <fmt/format.h>

#include "harness/os/signals.hpp"
#include "harness/scenarios/host/checks.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

struct Preparation {
  bool handlers = false;
  bool mask = false;
};

// The result of a process that sets up its signals, does checked work, and then runs a probe.
struct SignalTest {
  TrialResult result;
  // False if the process failed before the probe, which says nothing about signals.
  bool reached = false;
  // Absent if the probe did not return.
  std::optional<Metrics> answer;
};

SignalTest run_signal_test(const TrialConfig& config, Preparation preparation, bool cold, const char* probe,
                           int signal = 0) {
  SignalTest made;
  made.result = TrialContext::run_trial(config, [&](TrialContext& context) {
    if (cold) use_cold_caches(context);
    Worker& worker = context.start_idle();
    context.probe({&worker}, "signals-before",
                  {{"handlers", preparation.handlers}, {"mask", preparation.mask}});
    context.prepare(worker);
    context.await<Ready>(worker);
    made.reached = true;
    made.answer = context.probe({&worker}, probe, {{"signal", std::int64_t{signal}}}).front();
  });
  made.reached = made.reached && made.result.trial.outcome != Outcome::harness_error;
  return made;
}

// Whether the process survived its own fault, or exited with status 0.
bool was_swallowed(const SignalTest& fault) {
  if (fault.answer) return fault.answer->at("survived") > 0;
  const Trial& ending = fault.result.trial;
  return ending.outcome != Outcome::crash || ending.failure.value_or(Failure{}).exit_status == 0;
}

}  // namespace

TrialResult try_signals(const TrialConfig& config) {
  // A compiler installs handlers of its own, so the first test has a cold cache. If a warm cache gives the
  // same handlers, the other tests use it, which is quicker.
  SignalTest first = run_signal_test(config, {.handlers = true, .mask = true}, true, "signals-after");
  const Metrics replaced = first.answer.value_or(Metrics{});
  if (first.result.trial.outcome != Outcome::pass)
    return checked_against_control(std::move(first.result), config, "handlers of its own");
  const bool cold = !replaced.empty() &&
                    run_signal_test(config, {.handlers = true}, false, "signals-after").answer != replaced;

  // Each signal is tried in a new process, since one signal may make a driver restore all the handlers.
  std::vector<std::string> names;
  std::vector<std::string> lost;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (!replaced.contains(std::to_string(signal))) continue;
    SignalTest tried = run_signal_test(config, {.handlers = true}, cold, "signal", signal);
    if (!tried.reached) return std::move(tried.result);
    names.push_back(signal_name(signal));
    if (!tried.answer || tried.answer->at("ran") == 0) lost.push_back(signal_name(signal));
  }

  std::vector<std::string> survived;
  std::vector<std::string> untried;
  for (const int signal : processor_faults()) {
    SignalTest tried = run_signal_test(config, {}, cold, "fault", signal);
    if (!tried.reached) return std::move(tried.result);
    if (was_swallowed(tried)) survived.push_back(signal_name(signal));
    if (tried.answer && tried.answer->at("survived") == 0) untried.push_back(signal_name(signal));
  }

  Trial& trial = first.result.trial;
  trial.metrics["handlers_replaced"] = static_cast<double>(names.size());
  if (!names.empty()) trial.facts["replaced"] = join(names);
  if (!untried.empty())
    trial.warnings.push_back("not tried, since clrig cannot cause the fault on this processor: " +
                             join(untried));
  Violations violations;
  if (!lost.empty()) violations.add("handlers", "the host program's own handler does not run: " + join(lost));
  if (trial.facts.contains("mask_changed"))
    violations.add("mask", "the host program's signal mask changed: " + trial.facts["mask_changed"]);
  if (!survived.empty())
    violations.add("own-fault", "a fault in the host program's own code does not terminate the process: " +
                                    join(survived));
  violations.record(first.result);
  if (trial.outcome == Outcome::pass && !names.empty())
    trial.observed = {
        "chained", fmt::format("The driver sets handlers for {}, and they call the host program's handlers.",
                               join(names))};
  return std::move(first.result);
}

}  // namespace clrig
