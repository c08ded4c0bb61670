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

using Action = std::function<Exit()>;

// The program, or one of its subcommands. It keeps CLI11, which is slow to compile, to one file.
class Parser {
 public:
  Parser(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

  // With no action, it has subcommands of its own.
  [[nodiscard]] Parser subcommand(const char* name, const char* help, Action action = {}) const;

  // A name without dashes is positional. It is required unless it is optional or a flag that may be repeated.
  void option(const char* name, const char* value, std::optional<std::string>& target,
              const char* help) const;
  void option(const char* name, const char* value, std::string& target, const char* help) const;
  void option(const char* name, const char* value, Words& target, const char* help) const;
  // A flag that takes several words at once.
  void list(const char* name, const char* value, Words& target, const char* help) const;
  void flag(const char* name, bool& target, const char* help) const;
  // Takes all that follows "--", untouched.
  void program(Words& target, const char* help) const;

 private:
  CLI::App* app_;
  Action* chosen_;
};

// Fills in a Command, and then calls execute() on it.
template <class Command>
class Subcommand {
 public:
  Subcommand(const Parser& parent, const char* name, const char* help)
      : parser_(parent.subcommand(name, help, [command = command_] { return execute(*command); })) {}
  // For a Command that is declared in another namespace than its function.
  Subcommand(const Parser& parent, const char* name, const char* help, Exit (*action)(const Command&))
      : parser_(parent.subcommand(name, help, [action, command = command_] { return action(*command); })) {}

  Subcommand& option(const char* name, const char* value, auto member, const char* help) {
    parser_.option(name, value, (*command_).*member, help);
    return *this;
  }
  Subcommand& list(const char* name, const char* value, Words Command::* member, const char* help) {
    parser_.list(name, value, (*command_).*member, help);
    return *this;
  }
  Subcommand& flag(const char* name, bool Command::* member, const char* help) {
    parser_.flag(name, (*command_).*member, help);
    return *this;
  }
  // For options that several subcommands share.
  Subcommand& with(auto add_options) {
    add_options(parser_, *command_);
    return *this;
  }

 private:
  std::shared_ptr<Command> command_ = std::make_shared<Command>();
  Parser parser_;
};

inline constexpr const char* json_help = "Write JSON, and nothing else, to standard output";
inline constexpr const char* hang_help = "Time without progress that counts as a hang (default 20)";
inline constexpr const char* margin_help = "Ignore differences smaller than this (default 5)";
inline constexpr const char* expect_help = "A file of known failures, which do not fail the command";
inline constexpr const char* plan_help = "A plan file, a shipped plan or a scenario";
inline constexpr const char* give_up_help = "Give up after this long, such as 2h";

struct RegisterSubcommand {
  using Define = void (*)(const Parser&);
  // --help lists them in the order of these names.
  RegisterSubcommand(const char* name, Define define) noexcept;
};

std::vector<manual::Usage> describe_subcommands();

// Empty if the words asked only for help or the version. Throws UsageError.
Action parse_command_line(Words words);
// The same, for only the subcommands that `define` declares.
Action parse_command_line(Words words, const std::function<void(const Parser&)>& define);

}  // namespace clrig
