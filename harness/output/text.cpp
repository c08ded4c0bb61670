#include "harness/util/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/output/document.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string unstyled(const RichText& text) {
  std::string all;
  for (const auto& fragment : text.fragments) all += fragment.first;
  return all;
}

struct TextPrinter {
  // What follows a line break is marked, so that a driver's text cannot pass for a line of clrig's.
  std::string operator()(const RichText& text) const {
    std::string line = unstyled(text);
    while (line.ends_with('\n')) line.pop_back();
    return printable(join(split(line, '\n'), "\n    | "), "\n") + '\n';
  }
  std::string operator()(const Document::Heading& heading) const { return '\n' + (*this)(heading.text); }
  std::string operator()(const Document::Verbatim& block) const { return printable(block.text, "\n") + '\n'; }
  std::string operator()(Document::Blank /*blank*/) const { return "\n"; }

  std::string operator()(const Document::List& list) const {
    std::string lines;
    for (const RichText& item : list.items) lines += "  " + printable(unstyled(item)) + '\n';
    return lines;
  }

  std::string operator()(const Table& table) const {
    Words lines(table.rows.size() + 1);
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
      Words cells{printable(table.headings[column])};
      for (const auto& row : table.rows) cells.push_back(printable(unstyled(row.at(column))));
      if (std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty))) continue;
      const bool right = cells[0].starts_with('>');
      if (right) cells[0].erase(0, 1);
      const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
      for (std::size_t row = 0; row < cells.size(); ++row) {
        lines[row] +=
            right ? fmt::format("  {:>{}}", cells[row], width) : fmt::format("  {:<{}}", cells[row], width);
      }
    }

    for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
    return join(lines, "\n") + '\n';
  }
};

}  // namespace

std::string as_text(const Document& document) {
  std::string text;
  for (const auto& block : document.blocks) text += std::visit(TextPrinter{}, block);
  return text;
}

std::size_t height_of(const Document& document) {
  return static_cast<std::size_t>(std::ranges::count(as_text(document), '\n'));
}

}  // namespace clrig
