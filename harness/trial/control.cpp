#include "harness/trial/control.hpp"

#include <fmt/format.h>

#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/worker_usage.hpp"

namespace clrig {

Worker& run_one_worker(TrialContext& context, WorkerOptions options) {
  Worker& worker = context.start_worker(context.device(), std::move(options));
  await_ready(context, worker);
  context.finish({&worker});
  return worker;
}

void use_cold_caches(TrialContext& context, const std::string& name) {
  use_caches_in(context.process_set().scratch() / name, context.driver().environment);
}

TrialResult unsupported_trial(const TrialConfig& config, const std::string& why) {
  return TrialContext::run_trial(config, [&](TrialContext& context) { context.unsupported(why); });
}

void attribute_to_ordinary_use(const TrialConfig& config, const std::string& when, TrialResult& failed) {
  if (!is_failure(failed.trial.outcome)) return;
  add_diagnosis(fmt::format("It failed {}.", when), failed);
  // The specification promises nothing about how a process ends, or about the user's program.
  if (!config.command && failed.trial.failure.value_or(Failure{}).phase != Phase::exit)
    failed.trial.basis = ordinary_use().basis;
}

TrialResult checked_against_control(TrialResult result, const TrialConfig& config,
                                    const std::string& without) {
  if (!is_failure(result.trial.outcome)) return result;
  const Trial control = TrialContext::run_trial(config, [](TrialContext& context) {
                          use_cold_caches(context);
                          run_one_worker(context);
                        }).trial;
  if (control.outcome == Outcome::pass) {
    add_diagnosis(fmt::format("A process works without {}.", without), result);
  } else if (is_failure(control.outcome)) {
    add_diagnosis(
        fmt::format("A process afterwards fails without {} too: {}.", without, outcome_text(control)),
        result);
  }
  return result;
}

std::string outcome_text(const Trial& failed) {
  const Failure failure = failed.failure.value_or(Failure{});
  // Leaves out a crash's call and a hang's length. They vary, and the same fault must get the same diagnosis.
  const std::string detail = failure.signal_name.value_or(
      failure.code ? failure.code_name.value_or(std::to_string(*failure.code)) : "");
  return fmt::format("{}{}", name_of(failed.outcome), detail.empty() ? "" : " (" + detail + ')');
}

}  // namespace clrig
