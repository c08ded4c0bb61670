#include "harness/plan/draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/plan/commands.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/text.hpp"
#include "harness/support/toml.hpp"

namespace clrig {
namespace {

Placed<Value> value_of(const toml::node& node, std::string_view key) {
  std::string place = place_of(node.source());
  if (const auto* text = node.as_string()) return {text->get(), place};
  if (const auto* flag = node.as_boolean()) return {flag->get(), place};
  if (const auto* integer = node.as_integer()) return {integer->get(), place};
  if (const auto* number = node.as_floating_point()) return {number_value(number->get()), place};
  throw UsageError(fmt::format(R"({}: a value of "{}" must be a number, text, true or false)", place, key));
}

std::vector<const toml::node*> some_items_of(const toml::node& node, std::string_view key) {
  auto items = items_of(node);
  if (items.empty())
    throw UsageError(fmt::format(R"({}: "{}" is an empty list)", place_of(node.source()), key));
  return items;
}

[[noreturn]] void reject_unnamed_case(const toml::table& table) {
  for (const auto& [key, value] : table) {
    const std::string hint = suggestion(key.str(), {"scenario"});
    if (!hint.starts_with("did you")) continue;
    throw UsageError(
        fmt::format(R"({}: a case has no key "{}"; {})", place_of(key.source()), key.str(), hint));
  }
  throw UsageError(place_of(table.source()) +
                   R"(: a case needs a scenario, such as scenario = "contention")");
}

DraftCase read_case(const toml::node& node, const fs::path& folder) {
  const auto* table = node.as_table();
  if (table == nullptr)
    throw UsageError(place_of(node.source()) + ": a case is a table; begin it with [[case]]");
  const auto* scenario = table->get("scenario");
  if (scenario == nullptr) reject_unnamed_case(*table);

  DraftCase draft{{text_of(*scenario, "scenario"), place_of(scenario->source())}};
  for (const auto& [key, values] : *table) {
    if (key == "scenario") continue;
    Sweep& sweep =
        draft.sweeps.emplace_back(Sweep{std::string(key.str()), place_of(key.source()), {}, folder});
    for (const auto* item : some_items_of(values, key)) sweep.values.push_back(value_of(*item, key));
  }
  return draft;
}

CommandKey read_command_key(const toml::key& key, const toml::node& node) {
  CommandKey read{std::string(key.str()), place_of(key.source())};
  if (const auto* variables = node.as_table(); variables != nullptr && key == "env") {
    for (const auto& [name, value] : *variables)
      read.values.push_back(fmt::format("{}={}", name.str(), to_text(value_of(value, name).value)));
    return read;
  }
  for (const auto* item : some_items_of(node, key))
    read.values.push_back(to_text(value_of(*item, key).value));
  return read;
}

std::vector<DraftCommand> read_commands(const toml::node& node, const fs::path& folder) {
  const auto table_of = [](const toml::node& one) -> const toml::table& {
    if (const auto* table = one.as_table()) return *table;
    throw UsageError(place_of(one.source()) + ": a command is a table; begin it with [command.NAME]");
  };
  std::vector<DraftCommand> commands;
  for (const auto& [name, table] : table_of(node)) {
    std::vector<CommandKey> keys;
    for (const auto& [key, value] : table_of(table)) keys.push_back(read_command_key(key, value));
    commands.push_back(read_command({std::string(name.str()), place_of(name.source())}, keys, folder));
  }
  return commands;
}

}  // namespace

void add_stored_case(const Case& stored, const std::string& place, Draft& draft) {
  DraftCase& added = draft.cases.emplace_back(DraftCase{{stored.scenario, place}});
  for (const auto& [axis, value] : stored.axes) added.sweeps.push_back({axis, place, {{value, place}}});
  if (const auto name = stored.axes.find(command_axis); name != stored.axes.end() && stored.command)
    draft.commands.push_back({to_text(name->second), place, *stored.command});
}

Draft read_plan_file(const fs::path& path) {
  const toml::table file = read_toml(path);
  reject_unknown_keys(
      file,
      {"drivers", "devices", "trials", "hang_after", "seed", "beside", "note", "include", "command", "case"},
      "a plan");
  if (!file.contains("case") && !file.contains("include") && !file.contains("command"))
    throw UsageError(path.string() + ": the plan has no [[case]]");

  const auto each = [&](const char* key) {
    return file.contains(key) ? some_items_of(file.at(key), key) : std::vector<const toml::node*>{};
  };
  const auto setting = [&](const char* key) {
    return file.contains(key) ? std::optional(value_of(file.at(key), key)) : std::nullopt;
  };
  Draft draft{.trials = setting("trials"), .hang_after = setting("hang_after"), .seed = setting("seed")};
  if (const auto* node = file.get("beside"))
    draft.beside = {text_of(*node, "beside"), place_of(node->source())};
  if (file.contains("note")) draft.note = text_of(file.at("note"), "note");
  for (const auto* item : each("drivers"))
    draft.drivers.push_back({text_of(*item, "drivers"), place_of(item->source())});
  for (const auto* item : each("devices")) draft.devices.push_back(text_of(*item, "devices"));
  for (const auto* item : each("include"))
    draft.includes.push_back({text_of(*item, "include"), place_of(item->source())});
  if (file.contains("command")) draft.commands = read_commands(file.at("command"), path.parent_path());
  for (const auto* item : each("case")) draft.cases.push_back(read_case(*item, path.parent_path()));
  return draft;
}

Sweep parse_set_flag(const std::string& text) {
  Sweep sweep{.place = "--set " + text};
  const auto equals = text.find('=');
  if (equals == std::string::npos) throw UsageError(sweep.place + ": expected AXIS=VALUE or AXIS=V1,V2");
  sweep.axis = trim(std::string_view(text).substr(0, equals));
  for (const auto& value : split(text.substr(equals + 1), ',')) {
    sweep.values.push_back({std::string(trim(value)), sweep.place});
  }
  return sweep;
}

}  // namespace clrig
