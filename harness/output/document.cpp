#include "harness/output/document.hpp"

#include <fmt/format.h>

#include <span>

#include "harness/util/text.hpp"

namespace clrig {

RichText operator+(RichText left, const RichText& right) {
  left.fragments.insert(left.fragments.end(), right.fragments.begin(), right.fragments.end());
  return left;
}

RichText prose(std::string text) {
  return {std::move(text), RichText::Escaping::markup_only};
}

RichText markup(std::string text) {
  return {std::move(text), RichText::Escaping::none};
}

RichText bold(const RichText& text) {
  return markup("**") + text + markup("**");
}

std::string figure_or_blank(std::optional<double> value) {
  return value ? figure(*value) : "";
}

void Document::paragraph(RichText text) {
  blank();
  line(std::move(text));
}

void Document::list(std::vector<RichText> items, bool numbered) {
  if (!items.empty()) blocks.emplace_back(List{std::move(items), numbered});
}

void Document::table(Table table) {
  if (!table.rows.empty()) blocks.emplace_back(std::move(table));
}

void repeat_verdict(Document& out, const std::string& verdict) {
  if (height_of(out) > screen_lines / 2) out.paragraph(verdict);
}

void add_some(Document& out, const Words& lines, const std::string& label) {
  constexpr std::size_t most = 100;
  for (const auto& line : std::span(lines).first(std::min(most, lines.size()))) out.line(label + line);
  if (lines.size() > most) out.line(fmt::format("And {} more, which --json has.", lines.size() - most));
}

void add_rest_count(Document& out, std::size_t count, std::size_t most, std::string_view indent) {
  if (count > most) out.line(fmt::format("{}And {} more, which the report has.", indent, count - most));
}

std::string as_json(const Document& document) {
  return dump(document.json, 2) + '\n';
}

}  // namespace clrig
