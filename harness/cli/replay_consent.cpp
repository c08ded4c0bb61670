#include "harness/cli/replay_consent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/bundle/retry.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/output/terminal.hpp"
#include "harness/plan/validate.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle::replay_command {
namespace {

constexpr const char* driver_advice =
    R"(name a driver of your own with --driver, from "clrig drivers list" or "clrig drivers install")";

void append(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

std::optional<Driver> own_driver(const ReplayCommand& command, const Bundle& bundle) {
  auto known = known_drivers();
  if (command.driver) return driver_named(known, *command.driver, "--driver");
  std::erase_if(known, [&](const Driver& driver) {
    return !driver.inject.empty() && driver.inject != bundle.driver.inject;
  });
  const auto like = driver_like(bundle.driver, known);
  return like ? std::optional(like->driver) : std::nullopt;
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

}  // namespace

std::string listed(const std::string& heading, const std::vector<std::string>& lines) {
  std::string text = heading;
  for (const auto& line : lines) text += "\n  " + printable(line);
  return text;
}

std::string describe(const Bundle& bundle, const std::vector<std::string>& planted) {
  std::vector lines{fmt::format("in {} of {}", frequency_of(bundle), title_of(bundle)),
                    fmt::format("under {} {}, with a hang limit of {} s", bundle.driver.name,
                                bundle.driver.version, bundle.hang_after_s)};
  if (!planted.empty()) lines.push_back("to be replayed with the planted " + join(planted));
  return listed(printable(labelled(bundle.signature, bundle.emulated)), lines);
}

ReplayPlan propose(const ReplayCommand& command, const Bundle& bundle, const Catalogue& catalogue) {
  const SanitizedCase disarmed = disarm(bundle, catalogue, command.file);
  const Plan plan = checked_plan(disarmed.what, bundle.hang_after_s, catalogue, command.file);
  ReplayPlan replay_plan{.tries = tries_for(bundle.rate)};
  if (command.trials) {
    const Draft flags{.trials = from_flag(command.trials, "--trials")};
    replay_plan.tries = static_cast<std::size_t>(validate(flags, catalogue, {}).trials);
  }
  replay_plan.replay_driver =
      replay_driver(bundle, own_driver(command, bundle), command.driver.has_value(), command.file);
  replay_plan.consent_items = replay_plan.replay_driver.needed;
  append(replay_plan.consent_items, disarmed.consent_items);
  // The user answers for a number of trials that is the user's own.
  append(replay_plan.consent_items, excesses(bundle, plan, replay_plan.replay_driver.plain.inject,
                                             command.trials ? 1 : replay_plan.tries, catalogue));
  return replay_plan;
}

void obtain_consent(const ReplayCommand& command, const ReplayPlan& replay_plan) {
  if (const auto& lack = replay_plan.replay_driver.lack)
    throw UsageError(fmt::format("{}; {}", *lack, driver_advice));
  ConsentItems shown = replay_plan.consent_items;
  if (command.trust) append(shown, replay_plan.replay_driver.optional);
  if (shown.empty()) return;
  note_block(listed(command.trust
                        ? "Trusted, and so used:"
                        : "The bundle asks for what could run code, reach files or take much of this host:",
                    shown));
  if (command.trust || user_agrees()) return;
  throw UsageError(
      fmt::format("nothing was run. If you trust the sender, add --trust{}",
                  replay_plan.replay_driver.needed.empty() ? "" : fmt::format("; or {}", driver_advice)));
}

std::vector<std::string> left_out_of(const ReplayDriver& replay_driver, bool trusted) {
  std::vector<std::string> lines = replay_driver.left_out;
  for (const auto& line : trusted ? ConsentItems{} : replay_driver.optional)
    lines.push_back(line + " (--trust uses it)");
  return lines;
}

Exit show(const ReplayCommand& command, const OpenedBundle& opened, const ReplayPlan& replay_plan) {
  const ReplayDriver& replay_driver = replay_plan.replay_driver;
  ConsentItems consent_items = replay_plan.consent_items;
  if (command.trust) append(consent_items, replay_driver.optional);
  const auto left_out = left_out_of(replay_driver, command.trust);
  if (command.json) {
    emit(dump({{"verdict", nullptr},
               {"signature", opened.bundle.signature},
               {"emulated", opened.bundle.emulated},
               {"files", opened.files},
               {"most_trials", replay_plan.tries},
               {"needs_trust", consent_items},
               {"needs_driver", replay_driver.lack.has_value()},
               {"planted", replay_driver.plain.inject},
               {"left_out", left_out},
               {"bundle", encode(opened.bundle)}},
              2) +
         '\n');
    return Exit::ok;
  }
  print_lines(describe(opened.bundle, replay_driver.plain.inject));
  print_lines(listed("It holds:", opened.files));
  if (!consent_items.empty()) print_lines(listed("Used only if you trust it:", consent_items));
  if (!left_out.empty()) print_lines(listed("Left out:", left_out));
  if (replay_driver.lack) print_lines(listed("It needs --driver:", {*replay_driver.lack}));
  print_line(fmt::format("A replay would take up to {}. Nothing was run.",
                         counted(replay_plan.tries, opened.bundle.unit())));
  return Exit::ok;
}

}  // namespace clrig::bundle::replay_command
