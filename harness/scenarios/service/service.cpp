// The device works at a login but not in a batch job or a service: which difference in the environment is the
// cause?

#include "harness/scenarios/service/environment_diagnosis.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/worker_usage.hpp"

namespace clrig::service_scenario {
namespace {

// A job that was assigned no GPU should not see one, so this turns the failure into an observation.
void accept_hidden(TrialResult& result) {
  Trial& trial = result.trial;
  const Failure refusal = trial.failure.value_or(Failure{});
  trial.observed = observation_of("hidden", refusal, refusal.diagnosis.value_or(""));
  trial.observed->resource = trial.facts["cause"];
  trial.outcome = Outcome::pass;
  trial.failure.reset();
  trial.metrics = {{"device_works", 0}};
  result.evidence.clear();
}

// Tries the login as root. This is for a login that fails although clrig itself could list the device.
void compare_with_root(const TrialConfig& config, const JobEnvironment& login, TrialResult& failed) {
  JobEnvironment as_root = login;
  as_root.spawn_options.user.reset();
  if (!login.spawn_options.user ||
      run_in_scratch_home(config, as_root, std::nullopt).result.trial.outcome != Outcome::pass)
    return;
  add_diagnosis("The same login worked for root.", failed);
}

TrialResult run_with_diagnosis(const TrialConfig& config) {
  const std::string& environment = text_at(config.axes, "environment");
  if (const auto obstacle = obstacle_to(environment, config)) return unsupported_trial(config, *obstacle);
  const auto [login, differences, login_user, warnings] = job_and_login(environment, config);
  const EnvironmentDiagnosis diagnosis(config, login, differences);
  TrialResult result = diagnosis.try_job();
  Trial& trial = result.trial;
  trial.facts["login_user"] = login_user;
  append_all(trial.warnings, warnings);

  const bool denied_its_gpu = environment == "no-gpu-assigned" && !is_cpu_id(config.devices.front().id);
  if (trial.outcome == Outcome::pass) {
    trial.metrics["device_works"] = 1;
    if (denied_its_gpu)
      trial.observed = {"visible", "The device works although the job is told that it has no GPU."};
  }
  if (!is_failure(trial.outcome)) return result;
  diagnosis.explain(result);
  if (environment == "login") compare_with_root(config, login, result);
  if (denied_its_gpu && trial.facts["effect"] == "vanished" && trial.facts.contains("cause")) {
    accept_hidden(result);
  }
  return result;
}

Scenario describe() {
  auto metrics = usage_metrics();
  std::erase_if(metrics, [](const Metric& metric) { return metric.name.ends_with("_memory_mib"); });
  metrics.insert(metrics.begin(),
                 {"device_works", "", Better::neither,
                  "1 if the job got a checked result, 0 if the GPU was rightly hidden from it"});
  return {
      .name = "service",
      .help = "What a job meets under a batch or init system, and which difference from a login is to blame",
      .axes = {workload_axis("launch"),
               choice_axis("environment", environment_names(), "The environment that the job runs in"),
               choice_axis("cache", {"cold", "warm"},
                           "Whether the user has run the same work at a login before, in the same home")},
      .claims =
          {ordinary_use("environment", {"login"}),
           relied_on(
               "The specification does not say what a driver may need of its user, home or environment.")},
      .metrics = metrics,
      .columns = {{"device_works", "works"}, {"startup_s", "start s"}},
      .report =
          {.title_axes = {"environment"},
           .sections = {{.title = "Batch and init systems",
                         .about =
                             "What a job meets in each environment, and its time to a first checked result.",
                         .rows = {"environment", "cache"},
                         .metric = "startup_s",
                         .unit = "s",
                         .facts = {"login_user", "account", "session", "window_station"}}}},
      .needs_login_environment = true,
      .runs_on_windows = true,
      .estimate = [](const Axes&) { return Seconds(2); },
      .run_with_diagnosis = run_with_diagnosis,
      .conclusion = {.question = "Can a batch job reach the device?",
                     .next_if_passed = "if real jobs still fail, test their environment with \"clrig run "
                                       "service --set environment=job\", inside a job or with --on SCHEDULER",
                     .next_if_failed = "give jobs what the diagnosis names; a variable can be tried first "
                                       "with \"clrig drivers add --env\""},
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::service_scenario
