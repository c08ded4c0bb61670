#include "harness/config/toml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/config/text_file.hpp"
#include "harness/config/toml_precheck.hpp"
#include "harness/config/user_input.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig {

TomlFile::TomlFile(const fs::path& path) : TomlFile(path, read_text_file(path)) {}

TomlFile::TomlFile(const fs::path& path, std::string_view text)
    : columns_(precheck_toml(text, path.string())), line_starts_{0} {
  try {
    table_ = toml::parse(columns_, path.string());
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const auto from = std::string_view(columns_).substr(offset_of_line(columns_, number));
    const std::string_view advice = toml_advice(from.substr(0, from.find('\n')));
    throw UsageError("{}:{}: {}{}{}", path.string(), number, error.description(), advice.empty() ? "" : "; ",
                     advice);
  }
  std::erase_if(columns_, is_continuation_byte);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i] == '\n') line_starts_.push_back(i + 1);
  }
}

std::string TomlFile::scalar_of(const toml::node& node, std::string_view key) const {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (!node.is_floating_point()) {
    throw UsageError(R"({}: a value of "{}" must be a number, text, true or false)", place_of(node.source()),
                     key);
  }
  const auto& start = node.source().begin;
  const auto from = std::string_view(columns_).substr(line_starts_.at(start.line - 1) + start.column - 1);
  std::string written(from.substr(0, from.find_first_of(" \t\r\n,]}#")));
  std::erase(written, '_');
  return written;
}

bool TomlFile::flag_of(const toml::node& node, std::string_view key) const {
  const std::string word = folded(scalar_of(node, key));
  if (word == "true" || word == "false") return word == "true";
  throw UsageError(R"({}: "{}" takes true or false)", place_of(node.source()), key);
}

Keys::Keys(const toml::table& table) {
  for (const auto& [key, value] : table) {
    const std::string place = place_of(key.source());
    const auto [entry, is_new] = entries_.emplace(folded(key.str()), Entry{place, &value});
    if (!is_new) {
      throw UsageError(R"({}: "{}" is also at {}, in another letter case; remove one of them)", place,
                       key.str(), entry->second.place);
    }
  }
}

void Keys::reject_unknown(const std::vector<std::string>& known, const std::string& owner) const {
  for (const auto& [key, entry] : entries_) {
    if (contains(known, key)) continue;
    throw UsageError(R"({}: {} has no key "{:.200}"; {})", entry.place, owner, key, suggestion(key, known));
  }
}

const toml::node* Keys::get(const std::string& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second.value : nullptr;
}

std::string text_of(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) return text->get();
  throw UsageError(R"({}: "{}" takes text in quotes)", place_of(node.source()), key);
}

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

std::size_t offset_of_line(std::string_view text, std::size_t line) {
  std::size_t offset = 0;
  for (; line > 1 && offset < text.size(); --line)
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  return offset;
}

std::vector<const toml::node*> items_of(const toml::node& node) {
  const auto* list = node.as_array();
  if (list == nullptr) return {&node};
  return map_to_vector(*list, [](const toml::node& item) { return &item; });
}

bool looks_like_decimal_commas(const toml::node& node) {
  const auto items = items_of(node);
  bool close_before = false;
  bool any_close = false;
  bool any_spaced = false;
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (!items[i - 1]->is_integer() || !items[i]->is_integer()) return false;
    const auto& end = items[i - 1]->source().end;
    const auto& begin = items[i]->source().begin;
    const bool close = begin.line == end.line && begin.column == end.column + 1;
    // No number has two decimal commas.
    if (close && close_before) return false;
    close_before = close;
    (close ? any_close : any_spaced) = true;
  }
  return any_close && any_spaced;
}

}  // namespace clrig
