#include "harness/bundle/summary.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "harness/bundle/redact.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/bundle/retry.hpp"
#include "harness/model/environment_facts.hpp"
#include "harness/output/document.hpp"
#include "harness/protocol/json.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

// The rest is in the evidence. Trackers limit the length of a report.
constexpr std::size_t output_lines = 30;
constexpr std::size_t stack_lines = 100;

std::string shell_word(const std::string& raw) {
  return quoted_words({printable(raw)});
}

// Always a basic string on one line, so that it can also be a key.
std::string toml_string(const std::string& text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

// Converts a number, boolean, string or list of those.
std::string toml_text(const Json& value) {
  if (value.is_string()) return toml_string(value.get<std::string>());
  if (!value.is_array()) return dump(value);
  return '[' + join(map_to_vector(value, toml_text)) + ']';
}

void add_lead(Document& out, const Bundle& bundle) {
  out.heading(1, bundle.signature + (bundle.emulated ? " (emulated)" : ""));
  if (!bundle.driver.inject.empty()) {
    out.line(markup("**Emulated.** clrig planted a fault in this driver (") + join(bundle.driver.inject) +
             "), so this shows nothing wrong with the driver itself.");
  } else if (bundle.emulated) {
    out.line(markup(
        "**Emulated.** clrig imitated a device state or an extension, so the fault may be the imitation's."));
  }
  const std::string driver = bundle.driver.platform.empty()
                                 ? fs::path(bundle.driver.library).filename().string()
                                 : bundle.driver.platform;
  RichText text = markup("Under ") + driver + ", this occurred in " + bold(frequency_of(bundle));
  if (bundle.occurs_in_trial()) {
    const auto [low, high] = interval_of_rate({bundle.rate.hits, bundle.rate.tries}, 0.95);
    text = text + fmt::format(" (95% interval: {:.3g}% to {})", 100 * low, percent_text(high));
  }
  out.line(text +
           fmt::format(" of {}. A {} is one {} in fresh processes.", title_of(bundle), bundle.unit(),
                       bundle.occurs_at_start() ? "start of clrig, with empty kernel caches," : "execution"));
}

void add_failure(Document& out, const BundleContents& contents) {
  const Trial& example = contents.bundle.example;
  const Failure failure = example.failure.value_or(Failure{});
  const auto named = [](const std::optional<std::string>& name, const std::optional<int>& number) {
    if (!number) return std::string();
    return name ? fmt::format("{} ({})", *name, *number) : std::to_string(*number);
  };
  const std::vector<Words> rows{
      {"Outcome", std::string(name_of(example.outcome))},
      {"Phase", std::string(name_of(failure.phase))},
      {"Check", failure.check.value_or("")},
      {"Call", failure.call.value_or("")},
      {"Code", named(failure.code_name, failure.code)},
      {"Signal", named(failure.signal_name, failure.signal)},
      {"Exit status", named(std::nullopt, failure.exit_status)},
      {"Hang limit",
       example.outcome == Outcome::hang ? fmt::format("{} s", contents.bundle.hang_after_s) : ""},
      {"Message", join(split(failure.message, '\n'), " ")},
      {"Diagnosis", failure.diagnosis.value_or("")},
      {"Warnings", join(example.warnings, "; ")}};
  Table table({"Field", "Value"});
  for (const Words& row : rows) {
    if (!row[1].empty()) table.add_strings(row);
  }
  out.heading(2, "What fails");
  out.table(table);

  if (auto lines = split(trim(failure.output), '\n'); !trim(failure.output).empty()) {
    if (lines.size() > output_lines) lines.erase(lines.begin(), lines.end() - output_lines);
    out.line("The last output:");
    out.verbatim(join(lines, "\n"));
  }
  if (const auto stacks = contents.evidence.find("stacks.txt"); stacks != contents.evidence.end()) {
    auto lines = split(trim(stacks->second), '\n');
    const bool cut = lines.size() > stack_lines;
    if (cut) lines.resize(stack_lines);
    out.line(
        markup(cut ? "The stacks begin as follows, and are whole in `evidence/stacks.txt`:" : "The stacks:"));
    out.verbatim(join(lines, "\n"));
  }
}

// The facts that a bug report needs, as names and values. Those of the driver come first.
std::vector<std::pair<std::string, std::string>> versions_of(const Bundle& bundle) {
  Sitting sitting{.clrig_version = bundle.clrig_version, .host = bundle.host};
  DriverRecord driver = bundle.driver;
  // Only the variables that a replay would set.
  sitting.host.env = variables_of(bundle.host, driver);
  driver.env.clear();

  EnvironmentFacts facts;
  add_trial_facts(bundle.example, facts);
  add_sitting_facts(sitting, driver, facts);
  add_driver_facts(driver, facts);
  for (const auto& [name, value] : bundle.example.facts) {
    if (!value.empty()) facts[name].insert(value);
  }
  facts.erase(fact_name::host);

  auto rows = map_to_vector(facts, [](const auto& fact) {
    return std::pair(fact.first, join({fact.second.begin(), fact.second.end()}, "; "));
  });
  EnvironmentFacts of_driver;
  add_driver_facts(driver, of_driver);
  std::ranges::stable_partition(rows, [&](const auto& row) { return of_driver.contains(row.first); });
  return rows;
}

void add_versions(Document& out, const Bundle& bundle) {
  Table table({"Part", "Version"});
  for (const auto& [label, value] : versions_of(bundle)) table.add({label, value});
  out.heading(2, "Versions");
  out.table(table);
}

// The first row has its whole case, and the others what differs from that.
void add_run_cells(Document& out, const Bundle& bundle) {
  if (bundle.run_cells.empty()) return;
  const RunCell& first = bundle.run_cells[0];
  Table table({"Cell", "Driver", "Device", "Passed", "This fault", "Other failures"});
  for (const RunCell& cell : bundle.run_cells) {
    std::string label = case_title(cell.what.scenario, cell.what.axes);
    if (&cell != &first && cell.what.scenario == first.what.scenario) {
      Axes own = cell.what.axes;
      std::erase_if(own, [&](const auto& axis) {
        return first.what.axes.contains(axis.first) && first.what.axes.at(axis.first) == axis.second;
      });
      label = own.empty() ? "as the first" : "as the first, but " + to_text(own);
    }
    table.add(
        {label,
         fmt::format("{} {}{}", cell.driver.name, cell.driver.version, cell.emulated ? " (emulated)" : ""),
         cell.devices, std::to_string(cell.passed), std::to_string(cell.rate.hits),
         std::to_string(cell.rate.tries - cell.passed - cell.rate.hits)});
  }
  out.heading(2, "What passed and failed in the same run");
  out.table(table);
}

void add_reproducers(Document& out, const BundleContents& contents) {
  if (contents.reproducers.empty()) return;
  out.heading(2, "Reproducers");
  out.line(
      "Each needs only an OpenCL loader, takes the first device, and exits 0 only if the driver is right. "
      "They hold the program's kernel source and data, from which nothing was removed.");
  Words commands;
  for (const auto& file : contents.reproducers) {
    if (const fs::path path = "reproducers/" + file.first; path.extension() == ".c")
      commands.push_back(fmt::format("(cd {} && cc {} -lOpenCL -lm && ./a.out)",
                                     shell_word(path.parent_path()), path.filename().string()));
  }
  out.verbatim(join(commands, "\n"));
}

void add_commands(Document& out, const Bundle& bundle) {
  std::string add = "clrig drivers add suspect " + shell_word(bundle.driver.library);
  for (const auto& [name, value] : variables_of(bundle.host, bundle.driver))
    add += " --env " + shell_word(fmt::format("{}={}", name, value));
  for (const auto& fault : bundle.driver.inject) add += " --inject " + shell_word(fault);

  std::string run = "clrig devices --driver suspect";
  Words files;
  if (bundle.what && bundle.what->command) {
    run = "clrig run plan.toml --driver suspect";
    files.push_back(fmt::format("plan.toml is in the bundle. The program ({}) and its files are not.",
                                quoted_words(bundle.what->command->run)));
  } else if (bundle.what) {
    run = fmt::format("clrig run {} --driver suspect --trials {}", shell_word(bundle.what->scenario),
                      tries_for(bundle.rate));
    for (const auto& [axis, value] : bundle.what->axes) {
      run += " --set " + shell_word(fmt::format("{}={}", axis, to_text(value)));
      if (to_text(value).find('/') != std::string::npos)
        files.push_back(fmt::format("The files of {} are not in the bundle.", axis));
    }
  }
  out.heading(2, "To reproduce");
  out.line("With the bundle; this command says whether the fault recurs:");
  out.verbatim("clrig replay BUNDLE.tar.gz [--driver NAME]");
  out.line("Or without the bundle, with your own paths in place of these:");
  out.verbatim(fmt::format("{}\n{} --hang-after {}", add, run, bundle.hang_after_s));
  for (const auto& line : files) out.line(line);
}

}  // namespace

std::string title_of(const Bundle& bundle) {
  if (!bundle.what) return "listing devices";
  if (bundle.needs_two_drivers()) return "a run that compares the program's kernels with another driver's";
  if (bundle.example.scenario == warm_up_scenario) return "the warm-up of " + to_text(bundle.example.axes);
  return (bundle.occurs_in_trial() ? "" : "the health check after ") +
         case_title(bundle.what->scenario, bundle.what->axes);
}

std::string frequency_of(const Bundle& bundle) {
  return fmt::format("{} of {}", bundle.rate.hits, counted(bundle.rate.tries, bundle.unit()));
}

std::string privacy_note(const Bundle& bundle) {
  return fmt::format("Removed: {}. A short or common name is removed only where it is plainly a name.",
                     join(bundle.removed));
}

std::string summary_of(const BundleContents& contents) {
  const Bundle& bundle = contents.bundle;
  Document out;
  add_lead(out, bundle);
  add_failure(out, contents);
  add_versions(out, bundle);
  add_run_cells(out, bundle);
  add_reproducers(out, contents);
  if (!bundle.needs_two_drivers()) add_commands(out, bundle);
  std::vector<RichText> notes{bundle.shrinking};
  append_all(notes, bundle.remarks);
  notes.emplace_back(privacy_note(bundle));
  out.heading(2, "About this report");
  out.list(notes);
  return as_markdown(out);
}

std::string plan_text(const Bundle& bundle, const Case& what) {
  std::string text = fmt::format("# {}{}\ntrials = {}\nhang_after = {}\n\n[[case]]\nscenario = {}\n",
                                 printable(bundle.signature), bundle.emulated ? " (emulated)" : "",
                                 tries_for(bundle.rate), bundle.hang_after_s, toml_string(what.scenario));
  for (const auto& [axis, value] : what.axes) {
    text += fmt::format(
        "{} = {}\n", printable(axis),
        std::holds_alternative<std::string>(value) ? toml_string(to_text(value)) : to_text(value));
  }
  if (!what.command) return text;
  text += fmt::format("\n[command.{}]\n", toml_string(text_at(what.axes, command_axis)));
  const Json command = encode(*what.command);
  for (const auto& [key, value] : command.items()) {
    if (value.empty() || key == "env") continue;
    text += fmt::format("{} = {}\n", key == "time_limit_s" ? "time_limit" : key, toml_text(value));
  }
  for (const auto& [name, value] : what.command->env)
    text += fmt::format("env.{} = {}\n", toml_string(name), toml_string(value));
  return text;
}

std::vector<ReplayDifference> differences(const Bundle& bundle, const Run& replay) {
  const Sitting& sitting = replay.manifest.sittings.back();
  const Bundle ours{.example = replay.trials.empty() ? Trial{} : replay.trials.back(),
                    .clrig_version = sitting.clrig_version,
                    .host = sitting.host,
                    .driver = sitting.drivers.front()};
  std::vector<ReplayDifference> all;
  for (const auto& [label, value] : versions_of(bundle)) all.push_back({label, value});
  for (const auto& [label, value] : versions_of(ours)) {
    auto row = std::ranges::find(all, label, &ReplayDifference::what);
    if (row == all.end()) row = all.insert(row, {label});
    row->here = value;
  }
  // A trial that ends early records fewer facts, which is no difference between the hosts.
  std::erase_if(all, [&](const ReplayDifference& row) {
    const bool unrecorded =
        bundle.example.facts.contains(row.what) != ours.example.facts.contains(row.what) ||
        (row.what == fact_name::images_digest && (row.there.empty() || row.here.empty()));
    const bool removed = has_mark(row.what) || (has_mark(row.there) && !row.here.empty());
    return row.there == row.here || unrecorded || removed;
  });
  return all;
}

}  // namespace clrig::bundle
