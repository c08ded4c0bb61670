// Does using a driver change the program that loads it: its signal handlers, its settings, or another driver
// in it?
#include <fmt/format.h>

#include "harness/scenarios/host/checks.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::host_scenario {
namespace {

void check_host_settings(TrialContext& context, bool unusual) {
  use_cold_caches(context, unusual ? "unusual-caches" : "usual-caches");
  Worker& worker = context.start_idle({.role = unusual ? "unusual-host" : "usual-host"});
  context.probe({&worker}, "environment-before", {{"unusual", unusual}});
  context.prepare(worker);
  context.await<Ready>(worker);
  context.probe({&worker}, "environment-after");
  context.finish({&worker});
}

TrialResult try_environment(const TrialConfig& config) {
  TrialResult result = TrialContext::run_trial(config, [](TrialContext& context) {
    check_host_settings(context, false);
    check_host_settings(context, true);
  });
  if (result.trial.outcome != Outcome::pass)
    return checked_against_control(std::move(result), config, "settings of its own");

  const Facts facts = result.trial.facts;
  Violations violations;
  for (const auto& [fact, check, what] :
       {std::array{"floating_point_changed", "floating-point", "floating-point mode"},
        {"variables_changed", "variables", "variables"},
        {"settings_changed", "settings", "settings"}}) {
    if (facts.contains(fact))
      violations.add(check, fmt::format("the host program's {} changed: {}", what, facts.at(fact)));
  }
  violations.record(result);
  if (result.trial.outcome == Outcome::pass && facts.contains("variables_added")) {
    // Added variables are no violation, but the program's children and its other libraries see them.
    result.trial.observed = {"adds-variables",
                             fmt::format("Using the driver sets {}.", facts.at("variables_added"))};
  }
  return result;
}

TrialResult run_with_diagnosis(const TrialConfig& config) {
  const std::string& check = text_at(config.axes, "check");
  if (check == "signals") return try_signals(config);
  return check == "environment" ? try_environment(config) : try_second_driver(config);
}

Scenario describe() {
  return {
      .name = "host",
      .help = "What using a driver does to the program that uses it",
      .axes = {choice_axis("check", {"signals", "environment", "second-driver"},
                           "What to check in the program: its signal handling; its floating-point mode, "
                           "variables and limits; or a second driver that it uses")},
      .claims = {promised("The ICD extension exists so that one process can use several implementations.",
                          "check", {"second-driver"}),
                 relied_on("The specification does not say what a driver may change in its host. Programs "
                           "assume that a library changes nothing.")},
      .metrics = {{"handlers_replaced", "", Better::neither, "Signals whose handler the driver replaces"}},
      .columns = {{"handlers_replaced", "handlers replaced"}, {other_driver_fact, "beside"}},
      .report = {.title_axes = {"check"},
                 .sections = {{.title = "The host program",
                               .about = "What using a driver does to the program that uses it.",
                               .rows = {"check"},
                               .details = {"beside {other_driver}"}}}},
      .estimate = [](const Axes&) { return Seconds(4); },
      .run_with_diagnosis = run_with_diagnosis,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::host_scenario
