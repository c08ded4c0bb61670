#include <fmt/format.h>

#include "harness/bundle/redact.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/bundle/retry.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/cli/replay_consent.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secret_names.hpp"
#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle::replay_command {
namespace {

// Whether it lost more than a secret, which the environment can give again.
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

// With this user's home, and secrets that this environment has.
void restore_command(Case& what) {
  if (!what.command) return;
  Command& command = *what.command = at_home(*what.command);
  leave_out_unknown_variables(command);
  if (has_lost_part(join(command.run) + join(command.check) + command.folder)) {
    throw std::runtime_error(
        "part of its command was removed; fill that in, in the bundle's plan.toml, and run that plan");
  }
  try {
    masking::secrets_of(what);
  } catch (const UsageError& error) {
    throw std::runtime_error(fmt::format("part of its command was removed: {}", error.what()));
  }
}

// What the fault may need and the replay ran without, if anything.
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
    clauses.push_back(fmt::format("it ran without {}, which the fault may need; add --trust to use that",
                                  join(replay_driver.variables_to_trust)));
  }
  return clauses.empty() ? std::nullopt : std::optional(join(clauses, "; and "));
}

Plan trusted_plan(const ReplayCommand& command, const Bundle& bundle, const Catalogue& catalogue) {
  std::optional<Case> what = bundle.what;
  if (what) {
    restore_command(*what);
    for (auto& axis : what->axes) {
      if (auto* text = std::get_if<std::string>(&axis.second)) *text = at_home(*text);
    }
  }
  try {
    return checked_plan(what, bundle.hang_after_s, catalogue, command.file);
  } catch (const UsageError& error) {
    // All but its files has been checked before.
    throw std::runtime_error(fmt::format("{}; a bundle does not hold the files that it names", error.what()));
  }
}

struct Replayed {
  ReplayCounts tally;
  std::optional<Run> run;
};

Replayed replay(const ReplayCommand& command, const Bundle& bundle, const Driver& driver, std::size_t tries,
                Run run, const Catalogue& catalogue) {
  Plan& plan = run.manifest.plan;
  std::optional<Driver> beside;
  if (command.beside) beside = driver_named(known_drivers(), *command.beside, "--beside");
  std::unique_ptr<DriverSet> driver_set;
  try {
    plan = trusted_plan(command, bundle, catalogue);
    driver_set =
        std::make_unique<DriverSet>(std::vector{driver}, Seconds(plan.hang_after_s), Permissions{}, beside);
    const DriverRecord& here = driver_set->drivers().front();
    if (here.failure && !is_failure(here.outcome))
      throw std::runtime_error(fmt::format("driver {}: {}", driver.name, here.failure->message));
    if (bundle.what && !here.devices.empty())
      run.manifest.cells = {cell_for(plan, bundle, here, command.device, catalogue)};
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    return {{.obstacle = error.what()}};
  }
  for (const Case& what : plan.cases) declare_rate_of(what, run.manifest);
  plan.drivers = {driver.name};
  plan.beside = command.beside;
  plan.drivers_named = bundle.what.has_value();
  plan.trials = static_cast<int>(tries);
  if (!run.manifest.cells.empty()) plan.devices = run.manifest.cells[0].devices;

  RunWriter writer(run.path, run.manifest);
  note(fmt::format("Replaying on driver {}, for up to {}", labelled(driver.name, !driver.inject.empty()),
                   counted(tries, bundle.unit())));
  ReplayCounts tally = [&] {
    ProgressLine progress(writer.run());
    return retry(bundle, driver, std::move(driver_set), writer, catalogue, progress,
                 command.trials.has_value());
  }();
  if (!command.no_report) try_report({writer.run()}, {});
  return {std::move(tally), writer.run()};
}

void print_run(const Run& run, const std::vector<ReplayDifference>& unlike) {
  print_failures(run);
  print_line(unlike.empty() ? "\nNothing that was recorded differs between there and here."
                            : "\nWhat differs:");
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [what, there, here] : unlike)
    print_lines(listed("  " + printable(what), {"  there: " + shown(there), "  here:  " + shown(here)}));
  print_line("Run: " + run.path.string());
}

std::string verdict_text(ReplayVerdict result, const Bundle& bundle, const ReplayCounts& tally) {
  const std::string verdict(name_of(result));
  if (bundle.emulated == tally.emulated) return labelled(verdict, tally.emulated);
  return verdict + (tally.emulated ? " (real bundle, emulated replay)" : " (emulated bundle, real replay)");
}

Exit carry_out(const ReplayCommand& command, const Catalogue& catalogue) {
  const OpenedBundle opened = read_bundle(command.file);
  const Bundle& bundle = opened.bundle;
  Run planned = new_run(command.out, catalogue, "replay");
  const ReplayPlan replay_plan = propose(command, bundle, catalogue);
  if (command.dry_run) return show(command, opened, replay_plan);
  note_block(describe(bundle, replay_plan.replay_driver.plain.inject));
  obtain_consent(command, replay_plan);

  const ReplayDriver& replay_driver = replay_plan.replay_driver;
  const auto left_out = left_out_of(replay_driver, command.trust);
  const Driver& driver = command.trust ? replay_driver.full : replay_driver.plain;
  auto [tally, run] = replay(command, bundle, driver, replay_plan.tries, std::move(planned), catalogue);
  if (run) tally.lacking = lacking_variables(bundle, replay_driver, command.trust);

  const ReplayVerdict result = result_of(bundle, tally);
  const std::string reason = explain(bundle, tally);
  const auto unlike = run ? differences(bundle, *run) : std::vector<ReplayDifference>{};
  if (command.json) {
    emit(dump({{"verdict", name_of(result)},
               {"signature", bundle.signature},
               {"reason", reason},
               {"emulated", bundle.emulated || tally.emulated},
               {"bundle_emulated", bundle.emulated},
               {"replay_emulated", tally.emulated},
               {"planted", driver.inject},
               {"driver", driver.name},
               {"trials", tally.tries},
               {"passed", tally.passed},
               {"signatures", tally.signatures},
               {"rate_bound", encode(rate_bound(bundle, tally))},
               {"left_out", left_out},
               {"differences", encode(unlike)},
               {"run", run ? Json(run->path.string()) : Json()}},
              2) +
         '\n');
  } else {
    if (run) print_run(*run, unlike);
    if (!left_out.empty()) print_lines(listed("Left out:", left_out));
    if (result != ReplayVerdict::could_not_run)
      print_line('\n' + printable(fmt::format("{}: {}.", verdict_text(result, bundle, tally), reason)));
  }
  if (result == ReplayVerdict::could_not_run)
    throw std::runtime_error("the bundle could not be run: " + reason);
  return result == ReplayVerdict::not_reproduced ? Exit::ok : Exit::finding;
}

}  // namespace

Exit execute(const ReplayCommand& command) {
  const auto catalogue = Catalogue::load();
  // Any message may quote the bundle, whose line breaks must not start lines.
  try {
    return carry_out(command, catalogue);
  } catch (const UsageError& error) {
    throw UsageError(printable(error.what()));
  } catch (const std::exception& error) {
    throw std::runtime_error(printable(error.what()));
  }
}

namespace {

void define(const Parser& app) {
  Subcommand<ReplayCommand>(app, "replay", "Run a bundle, and say whether its fault came back")
      .option("file", "", &ReplayCommand::file, "A bundle")
      .option("--driver", "NAME", &ReplayCommand::driver, "Default: the one here that is like the bundle's")
      .option("--beside", "NAME", &ReplayCommand::beside, "The other driver, for a fault that takes two")
      .option("--device", "SEL", &ReplayCommand::device,
              "Default: the one here that is most like the bundle's")
      .option("--trials", "N", &ReplayCommand::trials,
              "The most to run (default: enough for the fault's rate)")
      .option("--out", "DIR", &ReplayCommand::out, "The run's folder (default: a new one in clrig-runs)")
      .flag("--trust", &ReplayCommand::trust, "Use the library, variables and files that the bundle names")
      .flag("--dry-run", &ReplayCommand::dry_run, "Show what the bundle holds and names, and run nothing")
      .flag("--no-report", &ReplayCommand::no_report, "Do not write report.html")
      .flag("--json", &ReplayCommand::json, json_help);
}

const RegisterSubcommand registration("replay", define);

}  // namespace
}  // namespace clrig::bundle::replay_command
