// How a subcommand declares itself and its options. Each does so in its own file, with a RegisterSubcommand.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/util/aliases.hpp"
#include "harness/util/errors.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the library's name
namespace CLI {
class App;
}

namespace clrig {

namespace manual {
struct Usage;
}

using CommandAction = std::function<Exit()>;

// The program, or one of its subcommands. It keeps CLI11, which is slow to compile, to one file.
class Parser {
 public:
  Parser(CLI::App& app, CommandAction& chosen) : app_(&app), chosen_(&chosen) {}

  // With no action, it has subcommands of its own.
  [[nodiscard]] Parser subcommand(const char* name, const char* help, CommandAction action = {}) const;

  template <class Command>
  using AddOptions = void (*)(const Parser&, Command&);
  // Adds a subcommand that fills in a Command, and then calls execute() on it.
  template <class Command>
  void add_command(const char* name, const char* help, AddOptions<Command> add_options) const {
    const auto command = std::make_shared<Command>();
    add_options(subcommand(name, help, [command] { return execute(*command); }), *command);
  }

  // A name without dashes is positional. It is required unless it is optional or a flag that may be repeated.
  void option(const char* name, const char* value, std::optional<std::string>& target,
              const char* help) const;
  void option(const char* name, const char* value, std::string& target, const char* help) const;
  void option(const char* name, const char* value, Words& target, const char* help) const;
  // A flag that takes several words at once.
  void list(const char* name, const char* value, Words& target, const char* help) const;
  void flag(const char* name, bool& target, const char* help) const;
  void accept_anything() const;
  // Takes all that follows "--", untouched.
  void program(Words& target, const char* help) const;

 private:
  CLI::App* app_;
  CommandAction* chosen_;
};

inline constexpr const char* json_help = "Write JSON, and nothing else, to standard output";
inline constexpr const char* hang_help = "Time without progress that counts as a hang (default 20)";
inline constexpr const char* margin_help = "Ignore differences smaller than this (default 5)";
inline constexpr const char* expect_help = "A file of known failures, which do not fail the command";
inline constexpr const char* env_help =
    "Also run each --driver with this variable set to each value; may be repeated";
inline constexpr const char* plan_help = "A plan file, a shipped plan or a scenario";
inline constexpr const char* give_up_help = "Give up after this long, such as 2h";

using DefineSubcommands = std::function<void(const Parser&)>;

// --help lists the subcommands in the order of their names.
struct RegisterSubcommand {
  template <class Command>
  RegisterSubcommand(const char* name, const char* help, Parser::AddOptions<Command> add_options) noexcept
      : RegisterSubcommand(name, [=](const Parser& app) { app.add_command(name, help, add_options); }) {}
  // For one that has subcommands of its own.
  RegisterSubcommand(const char* name, DefineSubcommands define) noexcept;
};

void define_all_subcommands(const Parser& app);
std::vector<manual::Usage> describe_subcommands();

// Empty if the words asked only for help or the version. Throws UsageError.
CommandAction parse_command_line(Words words, const DefineSubcommands& define = define_all_subcommands);

}  // namespace clrig
