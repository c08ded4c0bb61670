#include "harness/cli/replay_consent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/bundle/retry.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/report/summaries.hpp"
#include "harness/output/terminal.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/plan/validate.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/protocol/json.hpp"
#include "harness/util/words.hpp"
#include "harness/util/text.hpp"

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

}  // namespace clrig::bundle::replay_command
