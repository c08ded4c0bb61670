#include "harness/plan/draft.hpp"

#include <fmt/format.h>

#include "harness/config/toml.hpp"
#include "harness/plan/commands.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

Placed<Value> value_of(const TomlFile& file, const toml::node& node, std::string_view key) {
  return {file.scalar_of(node, key), place_of(node.source())};
}

Placed<std::string> word_of(const toml::node& node, std::string_view key) {
  return {normalize_spaces(text_of(node, key)), place_of(node.source())};
}

std::vector<const toml::node*> some_items_of(const toml::node& node, std::string_view key) {
  auto items = items_of(node);
  if (items.empty()) throw UsageError(R"({}: "{}" is an empty list)", place_of(node.source()), key);
  return items;
}

[[noreturn]] void reject_unnamed_case(const toml::table& table, const Keys& keys) {
  for (const auto& [key, entry] : keys.entries()) {
    const std::string hint = suggestion(key, {"scenario"});
    if (!hint.starts_with("did you")) continue;
    throw UsageError(R"({}: a case has no key "{}"; {})", entry.place, key, hint);
  }
  throw UsageError(place_of(table.source()) +
                   R"(: a case needs a scenario, such as scenario = "contention")");
}

DraftCase read_case(const TomlFile& file, const toml::node& node, const fs::path& folder) {
  const auto* table = node.as_table();
  if (table == nullptr)
    throw UsageError(place_of(node.source()) + ": a case is a table; begin it with [[case]]");
  const Keys keys(*table);
  const auto* scenario = keys.get("scenario");
  if (scenario == nullptr) reject_unnamed_case(*table, keys);

  DraftCase draft{{folded(text_of(*scenario, "scenario")), place_of(scenario->source())}};
  for (const auto& [key, entry] : keys.entries()) {
    if (key == "scenario") continue;
    if (key == "optional") {
      draft.optional = file.flag_of(*entry.value, key);
      continue;
    }
    Sweep& sweep = draft.sweeps.emplace_back(Sweep{.axis = key,
                                                   .place = entry.place,
                                                   .folder = folder,
                                                   .typed = true,
                                                   .paired = looks_like_decimal_commas(*entry.value)});
    for (const auto* item : some_items_of(*entry.value, key))
      sweep.values.push_back(value_of(file, *item, key));
  }
  return draft;
}

CommandKey read_command_key(const TomlFile& file, const std::string& key, const Keys::Entry& entry) {
  CommandKey read{key, entry.place};
  if (const auto* variables = entry.value->as_table(); variables != nullptr && key == "env") {
    for (const auto& [name, value] : *variables)
      read.values.push_back(fmt::format("{}={}", name.str(), file.scalar_of(value, name)));
    return read;
  }
  for (const auto* item : some_items_of(*entry.value, key)) read.values.push_back(file.scalar_of(*item, key));
  return read;
}

std::vector<DraftCommand> read_commands(const TomlFile& file, const toml::node& node,
                                        const fs::path& folder) {
  const auto table_of = [](const toml::node& one) -> const toml::table& {
    if (const auto* table = one.as_table()) return *table;
    throw UsageError(place_of(one.source()) + ": a command is a table; begin it with [command.NAME]");
  };
  std::vector<DraftCommand> commands;
  for (const auto& [name, table] : table_of(node)) {
    std::vector<CommandKey> keys;
    const Keys written(table_of(table));
    for (const auto& [key, entry] : written.entries()) keys.push_back(read_command_key(file, key, entry));
    commands.push_back(read_command(std::string(name.str()), place_of(name.source()), keys, folder));
  }
  return commands;
}

// Whether the comma between two values is probably part of one number: "1,000" or "1,05", but not the
// "08,09,10" of seq -w.
bool is_one_number(const std::string& before, const std::string& after) {
  return (before + after).find_first_not_of("0123456789") == std::string::npos && after.size() > 1 &&
         after[0] == '0' && (before.size() != after.size() || (before[0] != '0' && after == "000"));
}

}  // namespace

void add_stored_case(const Case& stored, const std::string& place, Draft& draft) {
  DraftCase& added = draft.cases.emplace_back(DraftCase{{stored.scenario, place}});
  for (const auto& [axis, value] : stored.axes) added.sweeps.push_back({axis, place, {{value, place}}});
  if (const auto name = stored.axes.find(command_axis); name != stored.axes.end() && stored.command)
    draft.commands.push_back({to_text(name->second), place, *stored.command});
}

Draft read_plan_file(const fs::path& path) {
  const TomlFile file(path);
  const Keys keys(file.table());
  keys.reject_unknown(
      {"drivers", "devices", "trials", "hang_after", "seed", "beside", "note", "include", "command", "case"},
      "a plan");
  if (keys.get("case") == nullptr && keys.get("include") == nullptr && keys.get("command") == nullptr)
    throw UsageError(path.string() + ": the plan has no [[case]]");

  const auto each = [&](const char* key) {
    const auto* node = keys.get(key);
    return node != nullptr ? some_items_of(*node, key) : std::vector<const toml::node*>{};
  };
  const auto setting = [&](const char* key) {
    const auto* node = keys.get(key);
    return node != nullptr ? std::optional(value_of(file, *node, key)) : std::nullopt;
  };
  const fs::path folder = path.parent_path();
  Draft draft{.trials = setting("trials"), .hang_after = setting("hang_after"), .seed = setting("seed")};
  if (const auto* node = keys.get("beside")) draft.beside = word_of(*node, "beside");
  if (const auto* node = keys.get("note")) draft.note = text_of(*node, "note");
  for (const auto* item : each("drivers")) draft.drivers.push_back(word_of(*item, "drivers"));
  for (const auto* item : each("devices")) draft.devices.push_back(word_of(*item, "devices").value);
  for (const auto* item : each("include")) draft.includes.push_back(word_of(*item, "include"));
  if (const auto* node = keys.get("command")) draft.commands = read_commands(file, *node, folder);
  for (const auto* item : each("case")) draft.cases.push_back(read_case(file, *item, folder));
  return draft;
}

Sweep parse_set_flag(const std::string& text) {
  // The place is shortened, because each value keeps a copy of it.
  constexpr std::size_t longest_place = 200;
  Sweep sweep{.place = "--set " + text.substr(0, longest_place) + (text.size() > longest_place ? "..." : ""),
              .typed = true};
  const auto equals = text.find('=');
  if (equals == std::string::npos) throw UsageError(sweep.place + ": expected AXIS=VALUE or AXIS=V1,V2");
  sweep.axis = folded(std::string_view(text).substr(0, equals));
  std::string before;
  for (const auto& value : split(text.substr(equals + 1), ',')) {
    if (!before.empty() && is_one_number(before, value)) {
      throw UsageError(R"({}: a comma separates the values of a sweep, so "{},{}" would be two; write a )"
                       "number as 0.5 or 1000",
                       sweep.place, before, value);
    }
    before = trim(value);
    sweep.values.push_back({before, sweep.place});
  }
  return sweep;
}

}  // namespace clrig
