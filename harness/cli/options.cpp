#include "harness/cli/options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "harness/report/manual/manual.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::map<std::string_view, DefineSubcommands>& definitions() {
  static std::map<std::string_view, DefineSubcommands> all;
  return all;
}

std::map<std::string, Words*>& program_targets() {
  static std::map<std::string, Words*> all;
  return all;
}

// Names the word that was not understood, and the nearest that would have been.
std::string explain(const CLI::App& root, const CLI::ParseError& error) {
  const CLI::App* app = &root;
  std::string command = "clrig";
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().back();
    command += ' ' + app->get_name();
  }
  const Words extras = root.remaining(true);
  Words known;
  if (!extras.empty() && extras[0].starts_with('-')) {
    for (const auto* option : app->get_options()) {
      for (const auto& name : option->get_lnames()) known.push_back("--" + name);
    }
  } else if (!extras.empty()) {
    for (const auto* child : app->get_subcommands({})) known.push_back(child->get_name());
  }
  if (known.empty() && !extras.empty() && program_targets().contains(app->get_name()))
    return fmt::format(R"({}; your own program goes after "--", as in: {}{} -- {})", error.what(), command,
                       app->get_name() == "record" || app->get_name() == "diff" ? "" : " program", extras[0]);
  if (known.empty()) return std::string(error.what()) + "; see " + command + " --help";
  return '"' + command + "\" does not know \"" + extras[0] + "\"; " + suggestion(extras[0], known);
}

// Moves the words after "--" to a subcommand that takes a program. For other subcommands "--" only ends the
// flags.
void take_program(Words& words) {
  const auto target = words.empty() ? program_targets().end() : program_targets().find(words[0]);
  const auto mark = std::ranges::find(words, "--");
  if (target == program_targets().end() || mark == words.end()) return;
  if (mark + 1 == words.end()) throw UsageError(R"("--" needs a program after it)");
  target->second->assign(mark + 1, words.end());
  words.erase(mark, words.end());
}

// "RUNS...", "[PLAN]".
std::string placeholder_of(const CLI::Option& option) {
  std::string word = option.get_name();
  for (char& letter : word) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (!option.get_required()) word = '[' + word + ']';
  return option.get_items_expected_max() > 1 ? word + "..." : word;
}

void describe_each(const CLI::App& parent, const std::string& prefix, std::vector<manual::Usage>& usages) {
  for (const CLI::App* app : parent.get_subcommands({})) {
    manual::Usage usage{prefix + ' ' + app->get_name(), "", app->get_description()};
    if (!app->get_subcommands({}).empty()) {
      describe_each(*app, usage.command, usages);
      continue;
    }
    bool has_choices = false;
    for (const CLI::Option* option : app->get_options()) {
      if (option == app->get_help_ptr()) continue;
      std::string term = option->get_positional() ? placeholder_of(*option) : option->get_name();
      if (!option->get_type_name().empty()) term += ' ' + option->get_type_name();
      const bool is_shown = option->get_positional() || option->get_required();
      if (is_shown) usage.arguments += ' ' + term;
      has_choices = has_choices || !is_shown;
      usage.options.push_back({term, option->get_description()});
    }
    if (has_choices) usage.arguments += " [OPTION]...";
    if (program_targets().contains(app->get_name())) {
      usage.arguments += " [-- PROGRAM ARGUMENT...]";
      usage.options.push_back({"-- PROGRAM ARGUMENT...", "Your own program"});
    }
    usages.push_back(std::move(usage));
  }
}

}  // namespace

Parser Parser::subcommand(const char* name, const char* help, CommandAction action) const {
  CLI::App* app = app_->add_subcommand(name, help);
  if (action) {
    app->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
  } else {
    app->require_subcommand(1);
  }
  return {*app, *chosen_};
}

void Parser::option(const char* name, const char* value, std::optional<std::string>& target,
                    const char* help) const {
  app_->add_option_function<std::string>(
          name, [&target](const std::string& text) { target = text; }, help)
      ->type_name(value);
}

void Parser::option(const char* name, const char* value, std::string& target, const char* help) const {
  app_->add_option(name, target, help)->type_name(value)->required();
}

void Parser::option(const char* name, const char* value, Words& target, const char* help) const {
  const bool positional = name[0] != '-';
  app_->add_option(name, target, help)->type_name(value)->allow_extra_args(positional)->required(positional);
}

void Parser::list(const char* name, const char* value, Words& target, const char* help) const {
  app_->add_option(name, target, help)->type_name(value);
}

void Parser::flag(const char* name, bool& target, const char* help) const {
  app_->add_flag(name, target, help);
}

void Parser::accept_anything() const {
  app_->allow_extras();
}

void Parser::program(Words& target, const char* help) const {
  program_targets()[app_->get_name()] = &target;
  app_->footer(help);
}

RegisterSubcommand::RegisterSubcommand(const char* name, DefineSubcommands define) noexcept {
  definitions()[name] = std::move(define);
}

void define_all_subcommands(const Parser& app) {
  for (const auto& [name, define] : definitions()) define(app);
}

std::vector<manual::Usage> describe_subcommands() {
  CLI::App app;
  CommandAction unused;
  define_all_subcommands({app, unused});
  std::vector<manual::Usage> usages;
  describe_each(app, "clrig", usages);
  return usages;
}

CommandAction parse_command_line(Words words, const DefineSubcommands& define) {
  CLI::App app(manual::purpose, "clrig");
  app.set_version_flag("--version", "clrig " CLRIG_VERSION);
  app.require_subcommand(1);
  CommandAction chosen;
  define({app, chosen});
  app.footer(
      "Exit status: 0 cleared, 1 a finding, 2 bad usage or input, 3 clrig could not do the job, 4 it "
      "could not decide.");
  take_program(words);
  // CLI11 takes them last first.
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(app, error));
  }
  return chosen;
}

}  // namespace clrig
