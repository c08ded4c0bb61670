#include <fmt/format.h>

#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/scenarios/host/host_signals.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/scenarios/host/second_driver.hpp"

namespace clrig::host_scenario {
namespace {

void look_around(Stage& stage, bool unusual) {
  use_cold_caches(stage, unusual ? "unusual-caches" : "usual-caches");
  Worker& worker = stage.start_idle(stage.setting().worker, stage.setting().devices.front().id,
                                    {.role = unusual ? "unusual-host" : "usual-host"});
  stage.probe({&worker}, "environment-before", {{"unusual", unusual}});
  stage.prepare(worker);
  stage.await<Ready>(worker);
  stage.probe({&worker}, "environment-after");
  stage.finish({&worker});
}

Recording try_environment(const Setting& setting) {
  Recording recording = Stage::perform(setting, [](Stage& stage) {
    look_around(stage, false);
    look_around(stage, true);
  });
  if (recording.trial.outcome != Outcome::pass)
    return checked_against_control(std::move(recording), setting, "settings of its own");

  const Facts facts = recording.trial.facts;
  Breaches breaches;
  for (const auto& [fact, check, what] :
       {std::array{"floating_point_changed", "floating-point", "floating-point mode"},
        {"variables_changed", "variables", "variables"},
        {"settings_changed", "settings", "settings"}}) {
    if (facts.contains(fact))
      breaches.add(check, fmt::format("the host's {} changed: {}", what, facts.at(fact)));
  }
  breaches.record(recording);
  if (recording.trial.outcome == Outcome::pass && facts.contains("variables_added")) {
    // That takes nothing from the host, but its children and its other libraries see them.
    recording.trial.observed = {"adds-variables",
                                fmt::format("Using the driver sets {}.", facts.at("variables_added"))};
  }
  return recording;
}

Recording direct(const Setting& setting) {
  const std::string& check = text_at(setting.axes, "check");
  if (check == "signals") return try_signals(setting);
  return check == "environment" ? try_environment(setting) : try_second_driver(setting);
}

Scenario describe() {
  return {
      .name = "host",
      .help = "What using a driver does to the program that uses it",
      .axes = {choice_axis("check", {"signals", "environment", "second-driver"},
                           "Its handlers, mask and own faults; its floating-point mode, variables and "
                           "limits; or another driver in it")},
      .claims = {promised("The ICD extension exists so that one process can use several implementations.",
                          "check", {"second-driver"}),
                 relied_on("The specification does not say what a driver may change in its host. Programs "
                           "take it that a library changes nothing.")},
      .metrics = {{"handlers_replaced", "", Better::neither, "Signals whose handler the driver replaces"}},
      .columns = {{"handlers_replaced", "handlers replaced"}, {other_driver_fact, "beside"}},
      .estimate = [](const Axes&) { return Seconds(4); },
      .direct = direct,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::host_scenario
