// What `replay` shows of a stranger's bundle, and asks of the user, before it runs anything.
#pragma once

#include "harness/bundle/file.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/bundle/trust.hpp"
#include "harness/cli/options.hpp"

namespace clrig::bundle::replay_command {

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

Exit execute(const ReplayCommand& command);

// What a replay would run, and what that takes the user's word for.
struct ReplayPlan {
  ReplayDriver replay_driver;
  std::size_t tries = 0;
  ConsentItems consent_items;
};

ReplayPlan propose(const ReplayCommand& command, const Bundle& bundle, const Catalogue& catalogue);
// Returns only if the proposal may go ahead.
void obtain_consent(const ReplayCommand& command, const ReplayPlan& replay_plan);
// The whole of --dry-run.
Exit show(const ReplayCommand& command, const OpenedBundle& opened, const ReplayPlan& replay_plan);

std::vector<std::string> left_out_of(const ReplayDriver& replay_driver, bool trusted);
// `planted` are the faults that a replay would use.
std::string describe(const Bundle& bundle, const std::vector<std::string>& planted);
// Even a line break in a bundle's text stays text, so that it cannot pass for a line of clrig's.
std::string listed(const std::string& heading, const std::vector<std::string>& lines);

}  // namespace clrig::bundle::replay_command
