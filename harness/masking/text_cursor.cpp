#include "harness/masking/text_cursor.hpp"

#include <array>
#include <cctype>

#include "harness/util/text.hpp"

namespace clrig::masking {

bool any_of_words(Text words, const std::function<bool(const std::string&)>& holds) {
  return std::ranges::any_of(split(words, ' '), holds);
}

bool is_among(Text word, Text words) {
  if (word.empty() || contains(word, ' ')) return false;
  for (auto at = words.find(word); at != Text::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

bool is_alphanumeric(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

bool is_letter(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0;
}

bool is_in_name(char letter) {
  return is_alphanumeric(letter) || letter == '_' || letter == '-' || letter == '.';
}

bool consists_of(Text text, Text letters) {
  return text.find_first_not_of(letters) == Text::npos;
}

Text leading(Text text, bool (*passes)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, passes)};
}

Text trailing_name(Text text) {
  return {std::ranges::find_if_not(text.rbegin(), text.rend(), is_in_name).base(), text.end()};
}

Text without_trailing(Text text, Text letters) {
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

Text without_colour(Text text) {
  while (text.ends_with('m') || text.ends_with('K')) {
    const Text start = without_trailing(text.substr(0, text.size() - 1), "0123456789;");
    const std::array<Text, 4> openings{"\x1b[", R"(\x1b[)", R"(\033[)", R"(\u001b[)"};
    const auto opening = std::ranges::find_if(openings, [&](Text one) { return start.ends_with(one); });
    if (opening == openings.end()) break;
    text = start.substr(0, start.size() - opening->size());
  }
  return text;
}

bool ends_with_lower(Text text, Text lower) {
  return text.size() >= lower.size() && lower_case(text.substr(text.size() - lower.size())) == lower;
}

void replace(std::string& text, const std::function<std::size_t(TextCursor)>& length_at,
             const std::function<std::string(Text)>& mark_for) {
  const Text whole = text;
  std::string result;
  for (std::size_t at = 0; at < whole.size();) {
    const std::size_t length = length_at({whole.substr(0, at), whole.substr(at)});
    result += length > 0 ? mark_for(whole.substr(at, length)) : whole.substr(at, 1);
    at += std::max<std::size_t>(length, 1);
  }
  text = std::move(result);
}

}  // namespace clrig::masking
