#include "harness/plan/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/config/text_file.hpp"
#include "harness/config/user_input.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/trial/programs.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/pattern.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

[[noreturn]] void reject(const CommandKey& key, std::string_view takes) {
  throw UsageError(R"({}: "{}" takes {}, not "{:.200}"{})", key.place, key.name, takes, join(key.values),
                   key.values.size() == 1 ? number_advice(key.values[0]) : "");
}

const std::string& text_in(const CommandKey& key) {
  if (key.values.size() != 1) reject(key, "one value");
  return key.values[0];
}

double number_given(const CommandKey& key) {
  const auto number = typed_number(text_in(key));
  if (!number) reject(key, "a number");
  return *number;
}

std::int64_t whole_in(const CommandKey& key, std::int64_t least, std::int64_t most) {
  const Value value = number_value(typed_number(text_in(key)).value_or(-1));
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr || *number < least || *number > most || looks_like_thousands(text_in(key)))
    reject(key, fmt::format("a whole number from {} to {}", least, most));
  return *number;
}

void read_variables(const CommandKey& key, Command& command) {
  for (const auto& text : key.values) {
    const auto equals = text.find('=');
    if (equals == std::string::npos) reject(key, "NAME=VALUE");
    command.env[text.substr(0, equals)] = text.substr(equals + 1);
  }
}

void read_time_limit(const CommandKey& key, Command& command) {
  const auto duration = parse_duration(folded(text_in(key)));
  if (!duration && !typed_number(text_in(key))) reject(key, "seconds, or a time such as 10m");
  command.time_limit_s = duration ? duration->count() : number_given(key);
}

void read_unobserved(const CommandKey& key, Command& command) {
  const std::string word = folded(text_in(key));
  if (word != "true" && word != "false") reject(key, "true or false");
  command.unobserved = word == "true";
}

struct Reader {
  const char* name;
  void (*read)(const CommandKey&, Command&);
};

constexpr auto readers = std::to_array<Reader>({
    {"run", [](const CommandKey& key, Command& command) { command.run = key.values; }},
    {"env", read_variables},
    {"folder", [](const CommandKey& key, Command& command) { command.folder = text_in(key); }},
    {"time_limit", read_time_limit},
    {"work", [](const CommandKey& key, Command& command) { command.work = number_given(key); }},
    {"figure", [](const CommandKey& key, Command& command) { command.figure = text_in(key); }},
    {"unit", [](const CommandKey& key, Command& command) { command.unit = text_in(key); }},
    {"status", [](const CommandKey& key,
                  Command& command) { command.status = static_cast<int>(whole_in(key, 0, 255)); }},
    {"kernels",
     [](const CommandKey& key, Command& command) { command.kernels = whole_in(key, 0, INT32_MAX); }},
    {"digest", [](const CommandKey& key, Command& command) { command.digest = folded(text_in(key)); }},
    {"output", [](const CommandKey& key, Command& command) { command.output = text_in(key); }},
    {"number", [](const CommandKey& key, Command& command) { command.number = text_in(key); }},
    {"expect", [](const CommandKey& key, Command& command) { command.expect = number_given(key); }},
    {"tolerance", [](const CommandKey& key, Command& command) { command.tolerance = number_given(key); }},
    {"check", [](const CommandKey& key, Command& command) { command.check = key.values; }},
    {"junit", [](const CommandKey& key, Command& command) { command.junit = text_in(key); }},
    {"devices", [](const CommandKey& key, Command& command) { command.devices = whole_in(key, 1, 64); }},
    {"unobserved", read_unobserved},
    {"secrets", [](const CommandKey& key, Command& command) { command.secrets = key.values; }},
});

void anchor_at(const fs::path& base, Command& command) {
  const auto from_base = [&](const std::string& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::current_path() / base / path, ignored).string();
  };
  if (!command.folder.starts_with(scratch_placeholder)) {
    command.folder = from_base(command.folder);
    if (command.folder.size() > 1 && command.folder.ends_with('/')) command.folder.pop_back();
    return;
  }
  // The scratch folder is empty, so no program is there.
  for (auto* words : {&command.run, &command.check}) {
    if (!words->empty() && words->front().find('/') != std::string::npos)
      words->front() = (fs::current_path() / base / words->front()).lexically_normal().string();
  }
}

// Each pair has whether the command breaks a rule, and the message for that.
std::vector<std::pair<bool, const char*>> rules_for(const Command& command) {
  const std::string digest = command.digest.value_or(std::string(32, '0'));
  const auto leaves_scratch = [](const std::optional<std::string>& name) {
    const fs::path path = fs::path(name.value_or("file")).lexically_normal();
    return path.empty() || path.is_absolute() || *path.begin() == "..";
  };
  const auto has_nul = [](const std::string& word) { return contains(word, '\0'); };
  return {
      {command.run.empty() || command.run[0].empty(),
       R"(it needs a program, as in run = ["./job", "input"])"},
      {std::ranges::any_of(command.run, has_nul) || std::ranges::any_of(command.check, has_nul),
       "an argument holds a NUL character"},
      {command.time_limit_s < 0.1 || command.time_limit_s > 30 * 86400,
       "time_limit must be from 0.1 s to 30 days"},
      {command.work && command.figure, "its work is either a stated amount or a figure, and not both"},
      {command.work.value_or(1) <= 0, "work must be above 0"},
      {(command.work || command.figure) && command.unit.value_or("").empty(),
       R"(work and figure need a unit, such as "frames" or "ns/day")"},
      {command.unit && !command.work && !command.figure, "unit needs work or figure"},
      {(digest.size() != 32 && digest.size() != 64) ||
           digest.find_first_not_of("0123456789abcdef") != std::string::npos,
       "digest takes what md5sum or sha256sum prints: 32 or 64 hexadecimal digits"},
      {command.output && !command.digest, "output names the file for a digest, and there is no digest"},
      {leaves_scratch(command.junit),
       "junit must be a name or pattern inside {scratch}, or one trial could pass on the results of another"},
      {leaves_scratch(command.output),
       "output must be a name inside {scratch}, or one execution could pass on the file of another"},
      {command.number.has_value() != command.expect.has_value() || (command.tolerance && !command.number),
       "number and expect go together, and tolerance with them"},
      {command.tolerance.value_or(0) < 0, "tolerance cannot be negative"},
  };
}

// Setting one of these would change the driver from the one that the run describes, or hide the program from
// clrig's layer.
bool is_reserved(const std::string& variable) {
  return variable.starts_with("CLRIG_") || belongs_to_drivers_only(variable);
}

std::optional<std::string> problem_with_program(const std::vector<std::string>& words,
                                                const Command& command) {
  if (words.empty()) return std::nullopt;
  const auto found = find_program(words[0], command);
  if (found && can_access(*found, Access::execute)) return std::nullopt;
  if (found) return found->string() + " is not executable";
  const bool on_path = !contains(words[0], '/');
  return fmt::format(R"(there is no program "{}" {}{})", words[0],
                     on_path ? "on PATH" : "from " + command.folder,
                     contains(words[0], ' ') ? "; no shell splits it, so give each argument separately" : "");
}

std::optional<std::string> problem_with(const Command& command) {
  for (const auto& [broken, rule] : rules_for(command)) {
    if (broken) return rule;
  }
  for (const auto& [key, pattern] :
       {std::pair("figure", &command.figure), std::pair("number", &command.number)}) {
    try {
      if (const auto& text = *pattern) Pattern{*text};
    } catch (const std::invalid_argument& error) {
      return fmt::format("the pattern for {}: {}", key, error.what());
    }
  }
  for (const auto& [name, value] : command.env) {
    if (name.empty() || contains(name, '=')) return fmt::format(R"("{}" is not a valid variable name)", name);
    if (is_reserved(name))
      return name +
             R"( is reserved for clrig or the driver; a driver's own variables go in "clrig drivers add")";
  }
  if (std::error_code ignored;
      command.folder != scratch_placeholder && !fs::is_directory(command.folder, ignored))
    return "there is no folder " + command.folder;
  if (auto problem = problem_with_program(command.run, command)) return problem;
  return problem_with_program(command.check, command);
}

}  // namespace

DraftCommand read_command(const std::optional<std::string>& given_name, const std::string& place,
                          const std::vector<CommandKey>& keys, const fs::path& base) {
  Command command;
  for (const CommandKey& key : keys) {
    const auto reader = std::ranges::find(readers, key.name, &Reader::name);
    if (reader == readers.end()) {
      throw UsageError(R"({}: a command has no key "{}"; {})", key.place, key.name,
                       suggestion(key.name, names_in(readers)));
    }
    // Orders and runs are JSON, so the program would be given other bytes.
    if (!std::ranges::all_of(key.values, is_utf8)) reject(key, "only UTF-8");
    reader->read(key, command);
  }
  const std::string in_scratch = std::string(scratch_placeholder) + '/';
  for (auto* name : {&command.output, &command.junit}) {
    if (*name && (*name)->starts_with(in_scratch)) (*name)->erase(0, in_scratch.size());
  }
  const auto secrets = masking::take_secrets(command);
  const std::string name = given_name ? *given_name : default_command_name(command.run);
  anchor_at(base, command);
  if (!is_utf8(command.folder))
    throw UsageError("{}: the name of {} is not UTF-8; rename it", place, command.folder);
  masking::keep_secrets(name, command, secrets);
  return {name, place, std::move(command)};
}

DraftCommand command_from_flags(const std::vector<std::string>& program,
                                const std::vector<std::string>& with) {
  if (program.empty()) throw UsageError("--with describes the program after --, and there is none");
  std::optional<std::string> name;
  std::vector<CommandKey> keys{{"run", "--", program}};
  for (const auto& text : with) {
    const auto equals = text.find('=');
    const std::string key = folded(text.substr(0, equals));
    if (equals == std::string::npos || key == "run")
      throw UsageError("--with " + text + ": expected KEY=VALUE, with any key but run");
    if (key == "name") {
      name = masking::masked(text.substr(equals + 1));
      continue;
    }
    auto known = std::ranges::find(keys, key, &CommandKey::name);
    if (known == keys.end()) known = keys.insert(known, {key, "--with " + key});
    known->values.push_back(text.substr(equals + 1));
  }
  return read_command(name, "--", keys, {});
}

void adopt_inline_commands(Draft& draft) {
  if (!draft.commands.empty()) return;
  for (DraftCase& written : draft.cases) {
    const auto sweep = std::ranges::find(written.sweeps, command_axis, &Sweep::axis);
    if (sweep == written.sweeps.end()) continue;
    const auto program = map_to_vector(sweep->values, [](const auto& word) { return to_text(word.value); });
    draft.commands.push_back(
        read_command(std::nullopt, sweep->place, {{"run", sweep->place, program}}, sweep->folder));
    sweep->values = {{draft.commands.back().name, sweep->place}};
  }
}

void check_command(const DraftCommand& draft) {
  if (draft.name.empty()) throw UsageError(draft.place + ": a command needs a name");
  if (const auto problem = problem_with(draft.command))
    throw UsageError(R"({}: command "{}": {})", draft.place, draft.name, *problem);
  masking::secrets_of(draft.name, draft.command);
}

}  // namespace clrig
