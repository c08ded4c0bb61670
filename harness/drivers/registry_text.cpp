#include "harness/drivers/registry_text.hpp"

#include <functional>
#include <set>
#include <sstream>

#include "harness/util/text.hpp"

namespace clrig {
namespace {

// toml++ counts columns in characters, not bytes.
std::size_t offset_of(const std::string& text, const toml::source_position& position) {
  std::size_t offset = offset_of_line(text, position.line);
  for (std::size_t column = 1; column < position.column && offset < text.size(); ++column)
    offset += first_character(std::string_view(text).substr(offset)).length;
  return offset;
}

// Finds the "driver" key, in any letter case, and its value. Both are null if there is none.
std::pair<const toml::key*, const toml::node*> entries_in(const toml::table& parsed) {
  for (const auto& [key, node] : parsed) {
    if (folded(key.str()) == "driver") return {&key, &node};
  }
  return {};
}

bool is_inline_table(const toml::node& node) {
  return node.is_table() && node.as_table()->is_inline();
}

// Writes no line break inside a value, so that the file's own line ends can be used.
std::string formatted(const toml::table& table) {
  std::ostringstream text;
  text << toml::toml_formatter(table,
                               toml::format_flags::allow_unicode_strings | toml::format_flags::indentation);
  return text.str();
}

// Collects the lines of a node's headers, keys and values, but not the comments between them.
void add_lines_of(const toml::node& node, std::set<std::size_t, std::greater<>>& lines) {
  const bool has_header = node.is_table() && !is_inline_table(node);
  const toml::source_region& source = node.source();
  for (auto line = source.begin.line; line <= (has_header ? source.begin.line : source.end.line); ++line)
    lines.insert(line);
  if (!has_header) return;
  for (const auto& [key, value] : *node.as_table()) add_lines_of(value, lines);
}

// Erases the comma that follows an item of a list, if there is one.
void erase_comma(std::string& text, std::size_t from) {
  auto next = text.find_first_of(",]#", from);
  while (next != std::string::npos && text[next] == '#')
    next = text.find_first_of(",]#", text.find('\n', next));
  if (next != std::string::npos && text[next] == ',') text.erase(next, 1);
}

}  // namespace

std::string with_entry_added(std::string text, const toml::table& parsed, toml::table entry) {
  const auto [key, entries] = entries_in(parsed);
  const auto items = entries != nullptr ? items_of(*entries) : std::vector<const toml::node*>{};
  if (!items.empty() && is_inline_table(*items.back())) {
    entry.is_inline(true);
    const bool is_list = entries->is_array();
    text.insert(offset_of(text, items.back()->source().end), ", " + formatted(entry) + (is_list ? "" : "]"));
    if (!is_list) text.insert(offset_of(text, entries->source().begin), "[");
    return text;
  }
  if (entries != nullptr && items.empty()) {
    // "driver = []" would clash with the new header.
    const std::size_t begin = offset_of(text, key->source().begin);
    const std::size_t open = offset_of(text, entries->source().begin);
    text.erase(offset_of(text, entries->source().end) - 1, 1).erase(begin, open + 1 - begin);
  } else if (entries != nullptr && entries->is_table()) {
    // [driver] becomes [[driver]].
    const std::size_t header = offset_of(text, entries->source().begin);
    if (text[header] == '[') text.insert(text.find(']', header), "]").insert(header, "[");
  }
  const std::string line_end = contains(text, "\r\n") ? "\r\n" : "\n";
  const toml::table added{{key != nullptr ? key->str() : "driver", toml::array{std::move(entry)}}};
  if (!text.ends_with('\n')) text += line_end;
  if (!text.ends_with('\n' + line_end)) text += line_end;
  return text + join(split(formatted(added), '\n'), line_end) + line_end;
}

std::string with_entry_removed(std::string text, const toml::table& parsed, std::size_t index) {
  const toml::node& entries = *entries_in(parsed).second;
  const toml::node& entry = *items_of(entries).at(index);
  if (is_inline_table(entry)) {
    const std::size_t begin = offset_of(text, entry.source().begin);
    text.replace(begin, offset_of(text, entry.source().end) - begin, entries.is_array() ? "" : "[]");
    if (entries.is_array()) erase_comma(text, begin);
    return text;
  }
  std::set<std::size_t, std::greater<>> lines;
  add_lines_of(entry, lines);
  // Also erases the blank lines inside the entry, and the one before it.
  for (std::size_t line = *lines.begin(), first = *lines.rbegin(); line > 0 && line + 1 >= first; --line) {
    const std::size_t begin = offset_of_line(text, line);
    const std::size_t end = offset_of_line(text, line + 1);
    if (lines.contains(line) || text.find_first_not_of(" \t\r\n", begin) >= end)
      text.erase(begin, end - begin);
  }
  return text;
}

}  // namespace clrig
