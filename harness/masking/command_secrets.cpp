#include "harness/masking/command_secrets.hpp"

#include <fmt/format.h>

#include "harness/masking/secret_names.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::masking {
namespace {

using Values = std::vector<std::string>;

// An argument of a command, or the value of one of its variables.
struct CommandText {
  std::string* text;
  // The argument before it.
  std::string previous;
  std::optional<std::string> variable;
};

// In the order of `secrets`. Programs and PATH are left as they are, since clrig looks for the files.
std::vector<CommandText> texts_of(Command& command) {
  std::vector<CommandText> texts;
  for (auto* words : {&command.run, &command.check}) {
    for (std::size_t i = 1; i < words->size(); ++i) texts.push_back({&(*words)[i], (*words)[i - 1]});
  }
  for (auto& [name, value] : command.env) {
    if (name != "PATH") texts.push_back({&value, "", name});
  }
  return texts;
}

Spans marks_in(Text text) {
  Spans marks;
  for (auto at = text.find(secret_mark); at != Text::npos; at = text.find(secret_mark, at + 1))
    marks.push_back({at, at + secret_mark.size()});
  return marks;
}

// The secrets in an argument or value, including the marks that it already has.
Spans secrets_in(const CommandText& one) {
  const std::string& text = *one.text;
  Spans spans = marks_in(text);
  const auto add = [&](const Spans& more) { spans.insert(spans.end(), more.begin(), more.end()); };
  add(known_secrets().find_in(text));
  add(one.variable ? known_secrets().find_in_variable(*one.variable, text)
                   : evident_secrets_in_argument(one.previous, text));
  return merged(std::move(spans));
}

std::string numbered_variable(std::size_t number) {
  return fmt::format("CLRIG_SECRET_{}", number);
}

// The variable from which a later clrig can take a value: one that has it now, or else `preferred`, or else a
// numbered one. No name is given to two values, since a plan may have several commands.
std::string variable_for(const std::string& value, const std::optional<std::string>& preferred) {
  static Environment assigned;
  const Environment own = own_environment();
  for (const auto& [name, given] : own) {
    if (given == value && is_secret(name, given)) return name;
  }
  const auto claim = [&](const std::string& name) {
    const auto given = own.find(name);
    return (given == own.end() || given->second == value) &&
           assigned.try_emplace(name, value).first->second == value;
  };
  if (preferred && claim(*preferred)) return *preferred;
  std::size_t number = 1;
  while (!claim(numbered_variable(number))) ++number;
  return numbered_variable(number);
}

// One mark of a command.
struct SecretMark {
  // The environment variable that supplies the value.
  std::string source;
  // The command's variable that holds the mark. If absent, the mark is in the argument after `previous`.
  std::optional<std::string> variable;
  std::string previous;
};

// If `secrets` does not match the marks, as in a command that a user wrote with marks, the sources are the
// command's own variables and the numbered ones.
std::vector<SecretMark> marks_of(Command command) {
  std::vector<SecretMark> secrets;
  std::size_t numbered = 0;
  for (const CommandText& one : texts_of(command)) {
    for (std::size_t left = marks_in(*one.text).size(); left > 0; --left) {
      const bool is_whole = one.variable && *one.text == secret_mark;
      secrets.push_back(
          {is_whole ? one.variable.value_or("") : numbered_variable(++numbered), one.variable, one.previous});
    }
  }
  for (std::size_t i = 0; i < secrets.size() && secrets.size() == command.secrets.size(); ++i)
    secrets[i].source = command.secrets[i];
  return secrets;
}

// Empty if the environment has none.
std::string value_from_environment(const SecretMark& secret) {
  const std::string value = environment_variable(secret.source.c_str()).value_or("");
  return has_secret_mark(value) ? "" : value;
}

Values& kept_values(const std::string& name, const Command& command) {
  static std::map<std::pair<std::string, std::string>, Values> kept;
  return kept[{name, command.description()}];
}

}  // namespace

Values take_secrets(Command& command) {
  SecretSet& known = known_secrets();
  known.add_variables(command.env);
  known.add_arguments(command.run);
  known.add_arguments(command.check);
  const auto written = marks_of(command);
  if (written.size() != command.secrets.size() && !command.secrets.empty()) {
    throw UsageError(R"("secrets" names {}, but the command has {} {})",
                     counted(command.secrets.size(), "variable"), counted(written.size(), "mark"),
                     secret_mark);
  }
  for (const SecretMark& secret : written) known.add(value_from_environment(secret));

  command.secrets.clear();
  Values values;
  auto secret = written.begin();
  for (const CommandText& one : texts_of(command)) {
    const Spans spans = secrets_in(one);
    for (const Span& span : spans) {
      const std::string value(span.in(*one.text));
      const bool is_mark = has_secret_mark(value);
      const auto preferred = value == *one.text ? one.variable : std::nullopt;
      command.secrets.push_back(is_mark ? (secret++)->source : variable_for(value, preferred));
      values.push_back(is_mark ? "" : value);
    }
    *one.text = with_marks(*one.text, spans);
  }
  return values;
}

void keep_secrets(const std::string& name, const Command& command, const Values& values) {
  if (values.empty()) return;
  Values& kept = kept_values(name, command);
  if (!kept.empty() && kept != values) {
    throw UsageError(
        R"(two commands "{}" differ only in a secret, which is not part of their names; give each a [command.NAME])",
        name);
  }
  kept = values;
}

Values secrets_of(const std::string& name, const Command& command) {
  const auto secrets = marks_of(command);
  if (secrets.empty()) return {};
  Values values = kept_values(name, command);
  values.resize(secrets.size());
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    const SecretMark& secret = secrets[i];
    if (values[i].empty()) values[i] = value_from_environment(secret);
    known_secrets().add(values[i]);
    if (!values[i].empty()) continue;
    const std::string place =
        secret.variable ? "its variable " + *secret.variable : "the argument after " + secret.previous;
    add_once(missing,
             secret.source == secret.variable ? secret.source : fmt::format("{} ({})", secret.source, place));
  }
  if (missing.empty()) return values;
  throw UsageError(
      R"(command "{}" needs a secret that clrig does not store; set {} in the environment, or give the )"
      "command again with the value",
      name, join(missing, " and "));
}

Values secrets_of(const Case& what) {
  if (!what.command) return {};
  return secrets_of(to_text(lookup_or(what.axes, command_axis, std::string())), *what.command);
}

std::optional<Command> command_with_secrets(const Case& what) {
  if (!what.command) return std::nullopt;
  const Values values = secrets_of(what);
  Command command = *what.command;
  auto value = values.begin();
  for (const CommandText& one : texts_of(command)) {
    std::string filled;
    std::size_t copied = 0;
    for (const Span& mark : marks_in(*one.text)) {
      filled += Span{copied, mark.begin}.in(*one.text);
      filled += *value++;
      copied = mark.end;
    }
    *one.text = filled + one.text->substr(copied);
  }
  // A stored command may have been written unmasked.
  known_secrets().add_variables(command.env);
  known_secrets().add_arguments(command.run);
  known_secrets().add_arguments(command.check);
  return command;
}

void erase_variable(const std::string& variable, Command& command) {
  const auto secrets = marks_of(command);
  command.env.erase(variable);
  command.secrets.clear();
  for (const SecretMark& secret : secrets) {
    if (secret.variable != variable) command.secrets.push_back(secret.source);
  }
}

std::vector<std::string> erase_unavailable_variables(Command& command) {
  std::vector<std::string> sources;
  for (const SecretMark& secret : marks_of(command)) {
    if (!secret.variable || !value_from_environment(secret).empty()) continue;
    add_once(sources, secret.source);
    erase_variable(*secret.variable, command);
  }
  return sources;
}

}  // namespace clrig::masking
