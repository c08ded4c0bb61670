#include "harness/cli/options.hpp"

#include <CLI/CLI.hpp>

#include "harness/protocol/words.hpp"

namespace clrig {
namespace {

std::map<std::string_view, RegisterSubcommand::Define>& definitions() {
  static std::map<std::string_view, RegisterSubcommand::Define> all;
  return all;
}

std::map<std::string, Words*>& program_takers() {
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
  if (known.empty()) return std::string(error.what()) + "; see " + command + " --help";
  return '"' + command + "\" does not know \"" + extras[0] + "\"; " + suggestion(extras[0], known);
}

// Elsewhere "--" only ends the flags.
void take_program(Words& words) {
  const auto taker = words.empty() ? program_takers().end() : program_takers().find(words[0]);
  const auto mark = std::ranges::find(words, "--");
  if (taker == program_takers().end() || mark == words.end()) return;
  if (mark + 1 == words.end()) throw UsageError(R"("--" needs a program after it)");
  taker->second->assign(mark + 1, words.end());
  words.erase(mark, words.end());
}

}  // namespace

Parser Parser::subcommand(const char* name, const char* help, Action action) const {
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

void Parser::program(Words& target, const char* help) const {
  program_takers()[app_->get_name()] = &target;
  app_->footer(help);
}

RegisterSubcommand::RegisterSubcommand(const char* name, Define define) noexcept {
  definitions()[name] = define;
}

Action parse_command_line(Words words) {
  CLI::App app(
      "clrig runs OpenCL devices the way production does, checks every result, and says what changed.",
      "clrig");
  app.set_version_flag("--version", "clrig " CLRIG_VERSION);
  app.require_subcommand(1);
  Action chosen;
  for (const auto& [name, define] : definitions()) define({app, chosen});
  app.footer(
      "Exit status: 0 nothing wrong, 1 a finding, 2 bad usage or input, 3 clrig could not do the job, 4 it "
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
