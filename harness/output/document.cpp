#include "harness/output/document.hpp"

namespace clrig {

RichText operator+(RichText left, const RichText& right) {
  left.spans.insert(left.spans.end(), right.spans.begin(), right.spans.end());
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

std::string as_json(const Document& document) {
  return dump(document.json, 2) + '\n';
}

}  // namespace clrig
