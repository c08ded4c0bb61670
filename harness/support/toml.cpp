#include "harness/support/toml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/files.hpp"

namespace clrig {

toml::table read_toml(const fs::path& path) {
  const std::string text = read_input(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw UsageError(path.string() + ": the file is UTF-16; save it as UTF-8");
  }
  try {
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", path.string(), error.source().begin.line, error.description()));
  }
}

void reject_unknown_keys(const toml::table& table, const std::vector<std::string>& known,
                         const std::string& owner) {
  for (const auto& [key, value] : table) {
    if (std::ranges::count(known, key.str()) > 0) continue;
    throw UsageError(fmt::format(R"({}: {} has no key "{}"; {})", place_of(key.source()), owner, key.str(),
                                 suggestion(key.str(), known)));
  }
}

std::string text_of(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) return text->get();
  throw UsageError(fmt::format(R"({}: "{}" takes text in quotes)", place_of(node.source()), key));
}

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

std::vector<const toml::node*> items_of(const toml::node& node) {
  const auto* list = node.as_array();
  if (list == nullptr) return {&node};
  std::vector<const toml::node*> items;
  for (const auto& item : *list) items.push_back(&item);
  return items;
}

}  // namespace clrig
