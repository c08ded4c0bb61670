#include "harness/output/markdown.hpp"

#include <cctype>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::markdown {
namespace {

// GitHub and GitLab find mentions, references, addresses and emoji after escapes are undone. A word joiner,
// which does not show, breaks them up.
bool begins_reference(std::string_view before, char letter, char next) {
  if (letter == '.') return before.ends_with("www");
  if (letter == ':') return next == '/' || (next != ' ' && (before.empty() || before.ends_with(' ')));
  return next != ' ' && std::string_view("@#!").find(letter) != std::string_view::npos;
}

std::string with_markup_escaped(std::string_view raw, std::string_view joiner) {
  const std::string line = printable(raw);
  std::string safe;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    const char next = i + 1 < line.size() ? line[i + 1] : ' ';
    const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0; };
    const bool inert = letter == '_' && i > 0 && is_in_word(static_cast<unsigned char>(line[i - 1])) &&
                       is_in_word(static_cast<unsigned char>(next));
    // At the start of a line, these begin a list, and a slash is a command to GitLab.
    const std::string_view special = i == 0 ? "\\`*_[]<>|~&$#-+=/" : "\\`*_[]<>|~&$";
    if (!inert && special.find(letter) != std::string_view::npos) safe += '\\';
    safe += letter;
    if (begins_reference(std::string_view(line).substr(0, i), letter, next)) safe += joiner;
  }
  return safe;
}

}  // namespace

std::string text(std::string_view raw) {
  return with_markup_escaped(raw, "&#8288;");
}

std::string prose(std::string_view own) {
  return with_markup_escaped(own, "");
}

std::string block(std::string_view raw) {
  const std::string lines = printable(raw, "\n\t");
  std::string fence = "```";
  while (lines.find(fence) != std::string::npos) fence += '`';
  return fence + '\n' + lines + (lines.ends_with('\n') ? "" : "\n") + fence + '\n';
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::string lines;
  for (const auto& row : rows) {
    lines += "| " + join(row, " | ") + " |\n";
    if (&row == &rows.front()) lines += '|' + join(std::vector<std::string>(row.size(), "---"), "|") + "|\n";
  }
  return lines;
}

}  // namespace clrig::markdown
