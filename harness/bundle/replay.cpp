#include "harness/bundle/replay.hpp"

#include <fmt/format.h>

#include "harness/bundle/redact.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secret_names.hpp"
#include "harness/plan/validate.hpp"
#include "harness/runner/run_request.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

constexpr const char* driver_advice =
    R"(name a driver of your own with --driver, from "clrig drivers list" or "clrig drivers install")";

std::optional<Driver> own_driver(const ReplayOptions& options, const Bundle& bundle) {
  auto known = known_drivers();
  if (options.driver) return driver_named(known, *options.driver, "--driver");
  std::erase_if(known, [&](const Driver& driver) {
    return !driver.inject.empty() && driver.inject != bundle.driver.inject;
  });
  const auto like = driver_like(bundle.driver, known);
  return like ? std::optional(like->driver) : std::nullopt;
}

// Whether redaction removed more of the text than a secret, which the environment could supply again.
bool has_lost_part(std::string text) {
  for (auto at = text.find(masking::secret_mark); at != std::string::npos;
       at = text.find(masking::secret_mark))
    text.erase(at, masking::secret_mark.size());
  return has_mark(text);
}

// Leaves out the variables whose values are not known here. Returns the names that the user could set.
std::vector<std::string> leave_out_unknown_variables(Command& command) {
  std::vector<std::string> names = masking::erase_unavailable_variables(command);
  for (const auto& [name, value] : Environment(command.env)) {
    if (!has_lost_part(name + value)) continue;
    masking::erase_variable(name, command);
    if (!environment_variable(name.c_str())) names.push_back(name);
  }
  return names;
}

// Puts this user's home, and the secrets that this environment has, back into the case's command.
void restore_command(Case& what) {
  if (!what.command) return;
  Command& command = *what.command = at_home(*what.command);
  leave_out_unknown_variables(command);
  if (has_lost_part(join(command.run) + join(command.check) + command.folder)) {
    throw std::runtime_error(
        "part of its command was removed for privacy; complete the command in the bundle's plan.toml, and "
        "run that plan");
  }
  try {
    masking::secrets_of(what);
  } catch (const UsageError& error) {
    throw std::runtime_error(fmt::format("part of its command was removed: {}", error.what()));
  }
}

// Names the variables that the fault may need and the replay ran without, if there are any.
std::optional<std::string> lacking_variables(const Bundle& bundle, const ReplayDriver& replay_driver,
                                             bool trusted) {
  Command command = at_home(bundle.what.value_or(Case{}).command.value_or(Command{}));
  std::vector<std::string> names = leave_out_unknown_variables(command);
  for (const auto& name : replay_driver.variables_to_set) add_once(names, name);
  std::vector<std::string> clauses;
  if (!names.empty())
    clauses.push_back(
        fmt::format("the bundle has no value for {}; set that in the environment", join(names)));
  if (!trusted && !replay_driver.variables_to_trust.empty()) {
    clauses.push_back(
        fmt::format("the replay ran without {}, which the fault may need; add --trust to use that",
                    join(replay_driver.variables_to_trust)));
  }
  return clauses.empty() ? std::nullopt : std::optional(join(clauses, "; and "));
}

Plan trusted_plan(const ReplayOptions& options, const Bundle& bundle, const Catalogue& catalogue) {
  std::optional<Case> what = bundle.what;
  if (what) {
    restore_command(*what);
    for (auto& axis : what->axes) {
      if (auto* text = std::get_if<std::string>(&axis.second)) *text = at_home(*text);
    }
  }
  try {
    return checked_plan(what, bundle.hang_after_s, catalogue, options.file);
  } catch (const UsageError& error) {
    // Everything but the files that the case names was checked before.
    throw std::runtime_error(
        fmt::format("{}; a bundle does not hold the files that its case reads, so get them from the sender",
                    error.what()));
  }
}

// Fills in the result's counts and run.
void run_replay(const ReplayOptions& options, const ReplayPlan& replay_plan, const Catalogue& catalogue,
                const RunCallbacks& callbacks, ReplayResult& result) {
  const Bundle& bundle = replay_plan.opened.bundle;
  const Driver& driver = result.driver;
  Run run = replay_plan.run;
  Plan& plan = run.manifest.plan;
  std::optional<Driver> beside;
  if (options.beside) beside = driver_named(known_drivers(), *options.beside, "--beside");
  std::unique_ptr<DriverSet> driver_set;
  try {
    plan = trusted_plan(options, bundle, catalogue);
    driver_set =
        std::make_unique<DriverSet>(std::vector{driver}, Seconds(plan.hang_after_s), Permissions{}, beside);
    const DriverRecord& here = driver_set->drivers().front();
    if (here.failure && !is_failure(here.outcome))
      throw std::runtime_error(fmt::format("driver {}: {}", driver.name, here.failure->message));
    if (bundle.what && !here.devices.empty())
      run.manifest.cells = {cell_for(plan, bundle, here, options.device, catalogue)};
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    result.counts.obstacle = error.what();
    return;
  }
  for (const Case& what : plan.cases) declare_rate_of(what, run.manifest);
  plan.drivers = {driver.name};
  plan.beside = options.beside;
  plan.drivers_named = bundle.what.has_value();
  plan.trials = static_cast<int>(replay_plan.tries);
  if (!run.manifest.cells.empty()) plan.devices = run.manifest.cells[0].devices;

  RunWriter writer(run.path, run.manifest);
  callbacks.on_note(fmt::format("Replaying on driver {}, for up to {}",
                                labelled(driver.name, !driver.inject.empty()),
                                counted(replay_plan.tries, bundle.unit())));
  const auto listener = callbacks.listener_for(writer.run());
  result.counts =
      retry(bundle, driver, std::move(driver_set), writer, catalogue, *listener, options.trials.has_value());
  result.counts.lacking = lacking_variables(bundle, replay_plan.replay_driver, options.trust);
  result.differences = differences(bundle, writer.run());
  result.run = writer.run();
}

}  // namespace

ReplayPlan plan_replay(const ReplayOptions& options, const Catalogue& catalogue) {
  ReplayPlan result{read_bundle(options.file), new_run(options.out, catalogue, "replay")};
  const Bundle& bundle = result.opened.bundle;
  const SanitizedCase sanitized = sanitize(bundle, catalogue, options.file);
  const Plan plan = checked_plan(sanitized.what, bundle.hang_after_s, catalogue, options.file);
  result.tries = tries_for(bundle.rate);
  if (options.trials) {
    const Draft flags{.trials = from_flag(options.trials, "--trials")};
    result.tries = static_cast<std::size_t>(validate(flags, catalogue, {}).trials);
  }
  result.replay_driver =
      replay_driver(bundle, own_driver(options, bundle), options.driver.has_value(), options.file);
  const ReplayDriver& driver = result.replay_driver;
  // A number of trials that the user chose needs no consent.
  const ConsentItems costly =
      resource_consent_items(bundle, plan, driver.plain.inject, options.trials ? 1 : result.tries, catalogue);
  for (const auto* items : {&driver.needed, &sanitized.consent_items, &costly})
    append_all(result.consent_items, *items);
  result.left_out = driver.left_out;
  for (const auto& item : driver.optional) {
    if (options.trust) {
      result.consent_items.push_back(item);
    } else {
      result.left_out.push_back(item + " (--trust uses it)");
    }
  }
  return result;
}

ReplayResult replay(const ReplayOptions& options, const ReplayPlan& replay_plan, const Catalogue& catalogue,
                    const AskConsent& ask, const RunCallbacks& callbacks) {
  const ReplayDriver& driver = replay_plan.replay_driver;
  if (replay_plan.opened.bundle.needs_two_drivers()) {
    throw std::runtime_error(
        R"(the program checks nothing, so its fault shows only against another driver. Run "clrig diff" with it, or build the bundle's reproducer if it has one)");
  }
  if (driver.lack) throw UsageError("{}; {}", *driver.lack, driver_advice);
  if (!replay_plan.consent_items.empty() && !ask(replay_plan.consent_items)) {
    throw UsageError("nothing was run. If you trust the sender, add --trust{}",
                     driver.needed.empty() ? "" : fmt::format("; or {}", driver_advice));
  }
  ReplayResult result{.driver = options.trust ? driver.full : driver.plain};
  run_replay(options, replay_plan, catalogue, callbacks, result);
  result.verdict = result_of(replay_plan.opened.bundle, result.counts);
  result.reason = explain(replay_plan.opened.bundle, result.counts);
  return result;
}

}  // namespace clrig::bundle
