#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/bundle/file.hpp"
#include "harness/bundle/redact.hpp"
#include "harness/bundle/restage.hpp"
#include "harness/bundle/retry.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/bundle/trust.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/report_page.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/cli/summaries.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/plan/validate.hpp"
#include "harness/process/interrupts.hpp"
#include "harness/protocol/json.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig::bundle::replay_command {
namespace {

struct ReplayCommand {
  std::string file;
  std::optional<std::string> driver;
  std::optional<std::string> beside;
  std::optional<std::string> device;
  std::optional<std::string> trials;
  std::optional<std::string> out;
  bool trust = false;
  bool dry_run = false;
  bool no_report = false;
  bool json = false;
};

constexpr const char* driver_advice =
    R"(name a driver of your own with --driver, from "clrig drivers list" or "clrig drivers install")";

// Even a line break in a bundle's text stays text, so that it cannot pass for a line of clrig's.
std::string listed(const std::string& heading, const std::vector<std::string>& lines) {
  std::string text = heading;
  for (const auto& line : lines) text += "\n  " + printable(line);
  return text;
}

// `planted` are the faults that a replay would use.
std::string describe(const Bundle& bundle, const std::vector<std::string>& planted) {
  std::vector lines{fmt::format("in {} of {}", frequency_of(bundle), title_of(bundle)),
                    fmt::format("under {} {}, with a hang limit of {} s", bundle.driver.name,
                                bundle.driver.version, bundle.hang_after_s)};
  if (!planted.empty()) lines.push_back("to be replayed with the planted " + join(planted));
  return listed(printable(labelled(bundle.signature, bundle.emulated)), lines);
}

void append(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

// What a replay would run, and what that takes the user's word for.
struct Proposal {
  Outfit outfit;
  std::size_t tries = 0;
  Demands demands;
};

std::optional<Driver> own_driver(const ReplayCommand& command, const Bundle& bundle) {
  auto known = known_drivers();
  if (command.driver) return driver_named(known, *command.driver, "--driver");
  std::erase_if(known, [&](const Driver& driver) {
    return !driver.inject.empty() && driver.inject != bundle.driver.inject;
  });
  const auto like = driver_like(bundle.driver, known);
  return like ? std::optional(like->driver) : std::nullopt;
}

Proposal propose(const ReplayCommand& command, const Bundle& bundle, const Catalogue& catalogue) {
  const Disarmed disarmed = disarm(bundle, catalogue, command.file);
  const Plan plan = checked_plan(disarmed.what, bundle.hang_after_s, catalogue, command.file);
  Proposal proposal{.tries = tries_for(bundle.rate)};
  if (command.trials) {
    const Draft flags{.trials = from_flag(command.trials, "--trials")};
    proposal.tries = static_cast<std::size_t>(validate(flags, catalogue, {}).trials);
  }
  proposal.outfit = outfit(bundle, own_driver(command, bundle), command.driver.has_value(), command.file);
  proposal.demands = proposal.outfit.needed;
  append(proposal.demands, disarmed.demands);
  // The user answers for a number of trials that is the user's own.
  append(proposal.demands, excesses(bundle, plan, proposal.outfit.plain.inject,
                                    command.trials ? 1 : proposal.tries, catalogue));
  return proposal;
}

bool user_agrees() {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  note("Go on only if you trust the sender. Use them? [y/N]");
  std::vector<pollfd> input{{STDIN_FILENO, POLLIN, 0}};
  while (input[0].revents == 0) wait_for_events(input, Clock::now() + std::chrono::minutes(1));
  std::array<char, 256> line{};
  const auto size = ::read(STDIN_FILENO, line.data(), line.size());
  const auto answer = trim({line.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
  return answer == "y" || answer == "Y" || answer == "yes";
}

// Returns only if the proposal may go ahead.
void obtain_consent(const ReplayCommand& command, const Proposal& proposal) {
  if (const auto& lack = proposal.outfit.lack) throw UsageError(fmt::format("{}; {}", *lack, driver_advice));
  Demands shown = proposal.demands;
  if (command.trust) append(shown, proposal.outfit.optional);
  if (shown.empty()) return;
  note_block(listed(command.trust
                        ? "Trusted, and so used:"
                        : "The bundle asks for what could run code, reach files or take much of this host:",
                    shown));
  if (command.trust || user_agrees()) return;
  throw UsageError(fmt::format("nothing was run. If you trust the sender, add --trust{}",
                               proposal.outfit.needed.empty() ? "" : fmt::format("; or {}", driver_advice)));
}

std::vector<std::string> left_out_of(const Outfit& outfit, bool trusted) {
  std::vector<std::string> lines = outfit.left_out;
  for (const auto& line : trusted ? Demands{} : outfit.optional) lines.push_back(line + " (--trust uses it)");
  return lines;
}

Exit show(const ReplayCommand& command, const Opened& opened, const Proposal& proposal) {
  const Outfit& outfit = proposal.outfit;
  Demands demands = proposal.demands;
  if (command.trust) append(demands, outfit.optional);
  const auto left_out = left_out_of(outfit, command.trust);
  if (command.json) {
    emit(dump({{"verdict", nullptr},
               {"signature", opened.bundle.signature},
               {"emulated", opened.bundle.emulated},
               {"files", opened.files},
               {"most_trials", proposal.tries},
               {"needs_trust", demands},
               {"needs_driver", outfit.lack.has_value()},
               {"planted", outfit.plain.inject},
               {"left_out", left_out},
               {"bundle", encode(opened.bundle)}},
              2) +
         '\n');
    return Exit::ok;
  }
  say_block(describe(opened.bundle, outfit.plain.inject));
  say_block(listed("It holds:", opened.files));
  if (!demands.empty()) say_block(listed("Used only if you trust it:", demands));
  if (!left_out.empty()) say_block(listed("Left out:", left_out));
  if (outfit.lack) say_block(listed("It needs --driver:", {*outfit.lack}));
  say(fmt::format("A replay would take up to {}. Nothing was run.",
                  counted(proposal.tries, opened.bundle.unit())));
  return Exit::ok;
}

// A variable that lost a part is left to the user's own environment.
Command restored(const Command& stored) {
  Command command = at_home(stored);
  std::erase_if(command.env, [](const auto& variable) { return has_mark(variable.first + variable.second); });
  if (has_mark(join(command.run) + join(command.check) + command.folder)) {
    throw std::runtime_error(
        "part of its command was removed; fill that in, in the bundle's plan.toml, and run that plan");
  }
  return command;
}

Plan trusted_plan(const ReplayCommand& command, const Bundle& bundle, const Catalogue& catalogue) {
  std::optional<Case> what = bundle.what;
  if (what) {
    if (what->command) what->command = restored(*what->command);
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
  Tally tally;
  std::optional<Run> run;
};

Replayed replay(const ReplayCommand& command, const Bundle& bundle, const Driver& driver, std::size_t tries,
                Run run, const Catalogue& catalogue) {
  Plan& plan = run.manifest.plan;
  std::optional<Driver> beside;
  if (command.beside) beside = driver_named(known_drivers(), *command.beside, "--beside");
  std::unique_ptr<Bench> bench;
  try {
    plan = trusted_plan(command, bundle, catalogue);
    bench = std::make_unique<Bench>(std::vector{driver}, Seconds(plan.hang_after_s), Permissions{}, beside);
    const DriverRecord& here = bench->drivers().front();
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
  Tally tally = [&] {
    ProgressLine progress(writer.run());
    return retry(bundle, driver, std::move(bench), writer, catalogue, progress, command.trials.has_value());
  }();
  if (!command.no_report) try_report({writer.run()}, {});
  return {std::move(tally), writer.run()};
}

void print_run(const Run& run, const std::vector<Difference>& unlike) {
  print_failures(run);
  say(unlike.empty() ? "\nNothing that was recorded differs between there and here." : "\nWhat differs:");
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [what, there, here] : unlike)
    say_block(listed("  " + printable(what), {"  there: " + shown(there), "  here:  " + shown(here)}));
  say("Run: " + run.path.string());
}

std::string verdict_text(Result result, const Bundle& bundle, const Tally& tally) {
  const std::string verdict(name_of(result));
  if (bundle.emulated == tally.emulated) return labelled(verdict, tally.emulated);
  return verdict + (tally.emulated ? " (real bundle, emulated replay)" : " (emulated bundle, real replay)");
}

Exit carry_out(const ReplayCommand& command, const Catalogue& catalogue) {
  const Opened opened = read_bundle(command.file);
  const Bundle& bundle = opened.bundle;
  Run planned = new_run(command.out, catalogue, "replay");
  const Proposal proposal = propose(command, bundle, catalogue);
  if (command.dry_run) return show(command, opened, proposal);
  note_block(describe(bundle, proposal.outfit.plain.inject));
  obtain_consent(command, proposal);

  const Outfit& outfit = proposal.outfit;
  const auto left_out = left_out_of(outfit, command.trust);
  const Driver& driver = command.trust ? outfit.full : outfit.plain;
  const auto [tally, run] = replay(command, bundle, driver, proposal.tries, std::move(planned), catalogue);

  const Result result = result_of(bundle, tally);
  std::string reason = explain(bundle, tally);
  // The library is always among them when the user has named a driver, and planted faults are spoken of.
  if (result == Result::not_reproduced &&
      left_out.size() > (command.driver ? 1U : 0U) + tally.unplanted.size())
    reason += ". The fault may need what was left out";
  const auto unlike = run ? differences(bundle, *run) : std::vector<Difference>{};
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
    if (!left_out.empty()) say_block(listed("Left out:", left_out));
    if (result != Result::could_not_run)
      say('\n' + printable(fmt::format("{}: {}.", verdict_text(result, bundle, tally), reason)));
  }
  if (result == Result::could_not_run) throw std::runtime_error("the bundle could not be run: " + reason);
  return result == Result::not_reproduced ? Exit::ok : Exit::finding;
}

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
