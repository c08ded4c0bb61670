// Helpers that examine the text around a position, to tell whether something private begins there.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace clrig::masking {

using Text = std::string_view;

// Text this long does not turn up by chance, even inside a word.
inline constexpr std::size_t distinctive_length = 8;
inline constexpr Text digits = "0123456789";

// `words` is a list separated by spaces.
bool any_of_words(Text words, const std::function<bool(const std::string&)>& holds);
bool is_among(Text word, Text words);
bool is_alphanumeric(char letter);
bool is_letter(char letter);
bool is_in_name(char letter);
bool consists_of(Text text, Text letters);
// The longest start of the text whose letters all pass.
Text leading(Text text, bool (*passes)(char));
// The longest end of the text that could be a name.
Text trailing_name(Text text);
Text without_trailing(Text text, Text letters);
// Removes the terminal colour codes at the end of the text, raw or as programs escape them.
Text without_colour(Text text);
bool ends_with_lower(Text text, Text lower);

// A position in some text: what comes before it, and the rest.
struct TextCursor {
  Text before;
  Text rest;

  // The character before the position. A colour code or an escaped byte, such as \x00, counts as a space.
  [[nodiscard]] char previous() const {
    if (before.empty()) return '\n';
    if (before.size() >= 4 && before.substr(before.size() - 4, 2) == R"(\x)") return ' ';
    return without_colour(before).size() < before.size() ? ' ' : before.back();
  }
  [[nodiscard]] char at(std::size_t offset) const { return offset < rest.size() ? rest[offset] : '\n'; }
  [[nodiscard]] bool follows(Text lower) const { return ends_with_lower(without_colour(before), lower); }
  // The text before the position, without trailing spaces and colour codes.
  [[nodiscard]] Text lead() const { return without_colour(without_trailing(without_colour(before), " \t")); }
  [[nodiscard]] std::size_t until(Text ends) const { return std::min(rest.find_first_of(ends), rest.size()); }
};

// `length_at` says how many bytes to replace at a position, or zero. `mark_for` is given those bytes and
// returns their replacement.
void replace(std::string& text, const std::function<std::size_t(TextCursor)>& length_at,
             const std::function<std::string(Text)>& mark_for);

}  // namespace clrig::masking
