#include <fmt/format.h>

#include "harness/drivers/job_context.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/process/users.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/scenarios/service/environment_diagnosis.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::service_scenario {
namespace {

struct LoginUser {
  // Absent if clrig is not root, and stays who it is.
  std::optional<User> user;
  std::optional<std::string> warning;
};

// Root writes to a read-only home and opens every device, and so would hide what the scenario looks for.
LoginUser choose_user(const Setting& setting) {
  if (::geteuid() != 0) return {};
  const User person = ordinary_user();
  auto obstacle = obstacle_for(person, setting.driver.pin.library);
  // Such a driver is not pinned, so the loader reads its own .icd file.
  if (const Driver& driver = setting.driver.driver; !obstacle && is_offered_by_variables(driver))
    obstacle = obstacle_for(person, driver.path);
  if (const auto& command = setting.command; !obstacle && command) {
    obstacle = obstacle_for(person, command->run.at(0));
    if (!obstacle && command->folder != scratch_placeholder) obstacle = obstacle_for(person, command->folder);
  }
  if (!obstacle && can_become(person)) return {person};
  const std::string name = user_name(person.id);
  return {User{}, fmt::format("ran as root without its capabilities, because {}",
                              obstacle ? fmt::format("{} is closed to {}", obstacle->string(), name)
                                       : "clrig may not become " + name)};
}

// It is what such a job should meet, so it is an observation and no failure.
void accept_hidden(Recording& recording) {
  Trial& trial = recording.trial;
  const Failure refusal = trial.failure.value_or(Failure{});
  trial.observed = observation_of("hidden", refusal, refusal.diagnosis.value_or(""));
  trial.observed->resource = trial.facts["cause"];
  trial.outcome = Outcome::pass;
  trial.failure.reset();
  trial.metrics = {{"device_works", 0}};
  recording.evidence.clear();
}

// For a login that fails, though clrig itself could list the device.
void compare_with_root(const Setting& setting, const Circumstances& login, Recording& failed) {
  Circumstances as_root = login;
  as_root.surroundings.user.reset();
  if (!login.surroundings.user ||
      stay_in(setting, as_root, std::nullopt).recording.trial.outcome != Outcome::pass)
    return;
  add_diagnosis("The same login worked for root.", failed);
}

Recording direct(const Setting& setting) {
  const std::string& environment = text_at(setting.axes, "environment");
  if (environment == "other-user" && !can_become(stranger()))
    return decline(setting, "changing the user needs root");
  const auto& job = this_job();
  if (environment == job_environment && !job)
    return decline(setting, "clrig is not in a scheduler's job; add --on slurm or --on htcondor");

  const auto [user, warning] = choose_user(setting);
  const Circumstances login =
      login_as(user, environment == job_environment && job ? login_variables(*job) : own_environment());
  const Inquest inquest(setting, login, differences_of(environment, login));
  Recording recording = inquest.try_job();
  Trial& trial = recording.trial;
  trial.facts["login_user"] = user_name(user ? user->id : ::geteuid());
  if (warning) trial.warnings.push_back(*warning);

  const bool denied_its_gpu =
      environment == "no-gpu-assigned" && !setting.devices.front().id.starts_with("cpu");
  if (trial.outcome == Outcome::pass) {
    trial.metrics["device_works"] = 1;
    if (denied_its_gpu)
      trial.observed = {"visible", "The device works although the job is told that it has no GPU."};
  }
  if (!is_failure(trial.outcome)) return recording;
  inquest.explain(recording);
  if (environment == "login") compare_with_root(setting, login, recording);
  if (denied_its_gpu && trial.facts["effect"] == "vanished" && trial.facts.contains("cause")) {
    accept_hidden(recording);
  }
  return recording;
}

Scenario describe() {
  auto metrics = footprint_metrics();
  std::erase_if(metrics, [](const Metric& metric) { return metric.name.ends_with("_memory_mib"); });
  metrics.insert(metrics.begin(),
                 {"device_works", "", Better::neither,
                  "1 if the job got a checked result, 0 if the GPU was rightly hidden from it"});
  return {
      .name = "service",
      .help = "What a job meets under a batch or init system, and which difference from a login is to blame",
      .axes = {workload_axis("launch"),
               choice_axis("environment", environment_names(), "What the job is given"),
               choice_axis("cache", {"cold", "warm"},
                           "Whether the user has run the same work at a login before, in the same home")},
      .claims =
          {ordinary_use("environment", {"login"}),
           relied_on(
               "The specification does not say what a driver may need of its user, home or environment.")},
      .metrics = metrics,
      .columns = {{"device_works", "works"}, {"startup_s", "start s"}},
      .estimate = [](const Axes&) { return Seconds(2); },
      .direct = direct,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::service_scenario
