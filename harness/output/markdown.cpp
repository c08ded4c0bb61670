#include <fmt/format.h>

#include <cctype>

#include "harness/output/document.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// GitHub and GitLab find mentions, references, addresses and emoji after escapes are undone. An invisible
// word joiner breaks them up.
constexpr std::string_view word_joiner = "&#8288;";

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

std::string inline_markdown(const RichText& text) {
  std::string line;
  for (const auto& [fragment, escaping] : text.fragments) {
    line += escaping == RichText::Escaping::none
                ? fragment
                : with_markup_escaped(fragment, escaping == RichText::Escaping::full ? word_joiner : "");
  }
  return line;
}

struct MarkdownPrinter {
  std::string operator()(const RichText& text) const { return inline_markdown(text) + '\n'; }
  std::string operator()(Document::Blank /*blank*/) const { return ""; }
  std::string operator()(const Document::Heading& heading) const {
    return std::string(heading.level, '#') + ' ' + (*this)(heading.text);
  }

  std::string operator()(const Document::Verbatim& block) const {
    const std::string lines = printable(block.text, "\n\t");
    std::string fence = "```";
    while (lines.find(fence) != std::string::npos) fence += '`';
    return fence + '\n' + lines + (lines.ends_with('\n') ? "" : "\n") + fence + '\n';
  }

  std::string operator()(const Document::List& list) const {
    std::string lines;
    for (std::size_t i = 0; i < list.items.size(); ++i)
      lines += (list.numbered ? fmt::format("{}. ", i + 1) : "- ") + (*this)(list.items[i]);
    return lines;
  }

  std::string operator()(const Table& table) const {
    std::string lines = "|";
    for (const auto& heading : table.headings)
      lines += fmt::format(" {} |", inline_markdown(heading.substr(heading.starts_with('>') ? 1 : 0)));
    lines += "\n|" + join(Words(table.headings.size(), "---"), "|") + '|';
    for (const auto& row : table.rows) {
      lines += "\n|";
      for (const RichText& cell : row) lines += fmt::format(" {} |", inline_markdown(cell));
    }
    return lines + '\n';
  }
};

}  // namespace

RichText shortened(const std::string& text, std::size_t most) {
  RichText kept = text;
  for (std::size_t size = most; inline_markdown(kept).size() > most; size = size * 3 / 4)
    kept = text.substr(0, size) + markup("…");
  return kept;
}

std::string as_markdown(const Document& document) {
  Words blocks;
  for (const auto& block : document.blocks) blocks.push_back(std::visit(MarkdownPrinter{}, block));
  std::erase(blocks, "");
  return join(blocks, "\n");
}

}  // namespace clrig
