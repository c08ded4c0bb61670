#include "harness/drivers/registry.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "harness/config/text_file.hpp"
#include "harness/config/toml.hpp"
#include "harness/config/user_input.hpp"
#include "harness/drivers/registry_text.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/files.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/protocol/fault.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr int registry_format = 1;

fs::path registry_path() {
  return user_folder("XDG_CONFIG_HOME", ".config") / "drivers.toml";
}

const toml::table& table_of(const toml::node& node, std::string_view key) {
  if (const auto* table = node.as_table()) return *table;
  throw UsageError(R"({}: "{}" must be a table)", place_of(node.source()), key);
}

void check_registry_format(const TomlFile& file, const toml::node* node) {
  if (node == nullptr) return;
  const std::string place = place_of(node->source());
  const auto format = typed_number(file.scalar_of(*node, "format"));
  if (!format) throw UsageError(place + R"(: "format" takes a number)");
  if (*format > registry_format)
    throw UsageError(place + ": the registry was written by a newer clrig; upgrade clrig to read it");
}

Driver read_driver(const TomlFile& file, const toml::table& written) {
  const Keys table(written);
  table.reject_unknown({"name", "path", "installed", "env", "inject"}, "a driver");
  const std::string place = place_of(written.source());
  const auto* name = table.get("name");
  const auto* path = table.get("path");
  if (name == nullptr || path == nullptr) throw UsageError(place + ": a driver needs a name and a path");

  const auto* installed = table.get("installed");
  Driver driver{.name = normalize_spaces(text_of(*name, "name")),
                .origin = installed != nullptr && file.flag_of(*installed, "installed") ? Origin::installed
                                                                                        : Origin::added,
                .path = text_of(*path, "path")};
  if (const auto* env = table.get("env")) {
    for (const auto& [key, value] : table_of(*env, "env")) driver.env.emplace(key.str(), text_of(value, key));
  }
  if (const auto* inject = table.get("inject")) {
    for (const auto* fault : items_of(*inject)) driver.inject.push_back(text_of(*fault, "inject"));
  }
  masking::known_secrets().add_variables(driver.env);
  check_driver(driver, place);
  return driver;
}

toml::table to_table(const Driver& driver) {
  toml::table table{{"name", driver.name}, {"path", driver.path}};
  if (driver.origin == Origin::installed) table.insert("installed", true);
  toml::table env;
  for (const auto& [name, value] : driver.env) env.insert(name, value);
  if (!env.empty()) table.insert("env", env);
  toml::array inject;
  for (const auto& fault : driver.inject) inject.push_back(fault);
  if (!inject.empty()) table.insert("inject", inject);
  return table;
}

bool is_name(const std::string& name) {
  const auto is_allowed = [](char letter) {
    return is_ascii_alphanumeric(letter) || contains(std::string_view("._+-"), letter);
  };
  return !name.empty() && name.size() <= 100 && is_ascii_alphanumeric(name[0]) &&
         std::ranges::all_of(name, is_allowed);
}

std::vector<Driver> drivers_in(const TomlFile& file) {
  const Keys keys(file.table());
  check_registry_format(file, keys.get("format"));
  keys.reject_unknown({"format", "driver"}, "the registry");

  std::vector<Driver> drivers;
  const auto* entries = keys.get("driver");
  if (entries == nullptr) return drivers;
  for (const auto* entry : items_of(*entries)) {
    Driver driver = read_driver(file, table_of(*entry, "driver"));
    if (contains(drivers, driver.name, &Driver::name))
      throw UsageError(R"({}: a second driver named "{}")", place_of(entry->source()), driver.name);
    drivers.push_back(std::move(driver));
  }
  return drivers;
}

// The result is read back, so that a layout which cannot be edited is never written in a damaged form.
std::string edited(std::string text, const std::vector<Driver>& before, const std::vector<Driver>& after,
                   const fs::path& path) {
  const std::string advice = "write each driver under a [[driver]] line, or make the change by hand";
  try {
    for (std::size_t index = before.size(); index-- > 0;) {
      if (!contains(after, before[index]))
        text = with_entry_removed(text, TomlFile(path, text).table(), index);
    }
    for (const Driver& driver : after) {
      if (!contains(before, driver))
        text = with_entry_added(text, TomlFile(path, text).table(), to_table(driver));
    }
    if (drivers_in(TomlFile(path, text)) == after) return text;
  } catch (const UsageError& error) {
    throw UsageError("{} has a TOML layout that clrig cannot edit ({}); {}", path.string(), error.what(),
                     advice);
  }
  throw UsageError("{} has a TOML layout that clrig cannot edit; {}", path.string(), advice);
}

}  // namespace

void check_driver(const Driver& driver, const std::string& place) {
  if (!is_name(driver.name)) {
    throw UsageError(R"({}: "{}" is not a valid driver name; use letters, digits and . _ + -)", place,
                     driver.name);
  }
  // TOML holds only UTF-8, and a registry that cannot be read back would lose every driver in it.
  const auto storable = [](const std::string& text) { return printable(text, "\t\n") == text; };
  if (!storable(driver.path)) throw UsageError(place + ": the path is not printable UTF-8");
  for (const auto& [name, value] : driver.env) {
    if (name.empty() || contains(name, '=') || !storable(name) || !storable(value)) {
      throw UsageError(R"({}: "{}={}" is not a variable and a value in printable UTF-8)", place, name,
                       masking::masked_variables(driver.env).at(name));
    }
  }
  for (const auto& fault : driver.inject) {
    try {
      parse_fault(fault);
    } catch (const std::invalid_argument& error) {
      throw UsageError(R"({}: fault "{}": {})", place, fault, error.what());
    }
  }
}

std::vector<Driver> read_registry() {
  const fs::path path = registry_path();
  if (std::error_code ignored; !fs::exists(path, ignored)) return {};
  return drivers_in(TomlFile(path));
}

void change_registry(const std::function<void(std::vector<Driver>&)>& change) {
  const fs::path path = registry_path();
  fs::create_directories(path.parent_path());
  const Descriptor lock = open_file(path.string() + ".lock", O_RDWR | O_CREAT);
  lock_exclusively(lock, path);

  const bool exists = fs::exists(path);
  std::string text = exists ? read_text_file(path) : fmt::format("format = {}\n", registry_format);
  const std::vector<Driver> before = drivers_in(TomlFile(path, text));
  std::vector<Driver> after = before;
  change(after);
  // The user may have shared the file on purpose, so an existing file is made private only if it holds a
  // secret.
  const bool has_secret = std::ranges::any_of(
      after, [](const Driver& driver) { return masking::masked_variables(driver.env) != driver.env; });
  if (after == before && !has_secret) return;
  text = edited(std::move(text), before, after, path);
  replace_file(path, encoded_like(exists ? read_input(path) : "", text),
               !exists || has_secret ? std::optional(owner_only) : std::nullopt);
}

}  // namespace clrig
