#include "harness/trial/control.hpp"

#include <fmt/format.h>

#include "harness/trial/evidence.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {

Worker& work_alone(Stage& stage, Part part) {
  Worker& worker = stage.start_worker(stage.setting().devices.front().id, std::move(part));
  await_ready(stage, worker);
  stage.finish({&worker});
  return worker;
}

void use_cold_caches(Stage& stage, const std::string& name) {
  stage.driver().use_caches_in(stage.crew().scratch() / name);
}

Recording decline(const Setting& setting, const std::string& why) {
  return Stage::perform(setting, [&](Stage& stage) { stage.unsupported(why); });
}

void blame_ordinary_use(const std::string& when, Recording& failed) {
  if (!is_failure(failed.trial.outcome)) return;
  add_diagnosis(fmt::format("It failed {}.", when), failed);
  // Of how a process ends, the specification promises nothing.
  if (failed.trial.failure.value_or(Failure{}).phase != Phase::exit)
    failed.trial.basis = ordinary_use().basis;
}

Recording checked_against_control(Recording recording, const Setting& setting, const std::string& without) {
  if (!is_failure(recording.trial.outcome)) return recording;
  const Trial control = Stage::perform(setting, [](Stage& stage) {
                          use_cold_caches(stage);
                          work_alone(stage);
                        }).trial;
  if (control.outcome == Outcome::pass) {
    add_diagnosis(fmt::format("A process works without {}.", without), recording);
  } else if (is_failure(control.outcome)) {
    add_diagnosis(fmt::format("A process afterwards fails without {} too: {}.", without, ending_of(control)),
                  recording);
  }
  return recording;
}

std::string ending_of(const Trial& failed) {
  const Failure failure = failed.failure.value_or(Failure{});
  // A crash's call and a hang's length vary, and a diagnosis is the same for the same fault.
  const std::string detail = failure.signal_name.value_or(
      failure.code ? failure.code_name.value_or(std::to_string(*failure.code)) : "");
  return fmt::format("{}{}", name_of(failed.outcome), detail.empty() ? "" : " (" + detail + ')');
}

}  // namespace clrig
