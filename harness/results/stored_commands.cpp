#include "harness/results/stored_commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/util/text.hpp"

namespace clrig::masking {
namespace {

// A name that the user gave stays. One that was made from the words, or from a digest of them, is made again.
std::string masked_name(const std::string& name, const Command& stored, const Command& command) {
  const std::string start = fs::path(stored.run.at(0)).filename().string() + '-';
  const bool is_digest = name.starts_with(start) && name.size() == start.size() + 8 &&
                         consists_of(Text(name).substr(start.size()), "0123456789abcdef");
  return is_digest || name == default_command_name(stored.run) ? default_command_name(command.run)
                                                               : masked(name);
}

void replace_command(const Case& stored, const Command& command, Run& run) {
  const std::string key = rate_key(stored.axes);
  const std::string name =
      masked_name(to_text(stored.axes.at(command_axis)), stored.command.value_or(command), command);
  const auto rename = [&](Axes& axes) {
    if (rate_key(axes) != key) return false;
    axes[command_axis] = name;
    return true;
  };
  const auto replace_in_case = [&](Case& what) {
    if (rename(what.axes)) what.command = command;
  };
  const auto replace_in_trial = [&](Trial& trial) {
    if (!rename(trial.axes)) return;
    // The library's name ends in a digest of the command.
    if (auto& library = trial.workload_library)
      library = fmt::format("{} {:.8}", library->substr(0, library->rfind(' ')),
                            stable_hash(command.description()));
    if (!trial.failure) return;
    trial.failure->message = masked(trial.failure->message);
    trial.failure->output = masked(trial.failure->output);
  };
  Manifest& manifest = run.manifest;
  std::ranges::for_each(manifest.plan.cases, replace_in_case);
  for (Cell& cell : manifest.cells) replace_in_case(cell.what);
  std::ranges::for_each(run.trials, replace_in_trial);
  for (Sitting& sitting : manifest.sittings) std::ranges::for_each(sitting.incidents, replace_in_trial);
  if (auto metric = manifest.rate_metrics.extract(key))
    manifest.rate_metrics[rate_key({{command_axis, name}})] = metric.mapped();
}

}  // namespace

void mask_stored_commands(Run& run) {
  std::set<std::string> seen;
  for (const Case& what : run.manifest.plan.cases) {
    if (!what.command || what.command->run.empty() || !what.axes.contains(command_axis) ||
        !seen.insert(rate_key(what.axes)).second)
      continue;
    Command command = *what.command;
    // The case is copied, since replace_command() changes the original.
    if (!std::ranges::all_of(take_secrets(command), &std::string::empty))
      replace_command(Case(what), command, run);
  }
}

}  // namespace clrig::masking
