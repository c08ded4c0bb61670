// Looking at what stands around a place in some text, to tell whether something private begins there.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace clrig::masking {

using Text = std::string_view;

// Text this long does not turn up by chance, even inside a word.
inline constexpr std::size_t unmistakable = 8;
inline constexpr Text digits = "0123456789";

// `words` are parted by spaces.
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
// Without the terminal's colour codes at its end, raw or as programs escape them.
Text without_colour(Text text);
bool ends_with_small(Text text, Text lower);

// A place in some text.
struct TextCursor {
  Text before;
  Text rest;

  // A colour code or an escaped byte, such as \x00, parts words as a space does.
  [[nodiscard]] char previous() const {
    if (before.empty()) return '\n';
    if (before.size() >= 4 && before.substr(before.size() - 4, 2) == R"(\x)") return ' ';
    return without_colour(before).size() < before.size() ? ' ' : before.back();
  }
  [[nodiscard]] char at(std::size_t offset) const { return offset < rest.size() ? rest[offset] : '\n'; }
  [[nodiscard]] bool follows(Text lower) const { return ends_with_small(without_colour(before), lower); }
  // What comes before the spaces that come before it.
  [[nodiscard]] Text lead() const { return without_colour(without_trailing(without_colour(before), " \t")); }
  [[nodiscard]] std::size_t until(Text ends) const { return std::min(rest.find_first_of(ends), rest.size()); }
};

// `length_at` says how much to replace at a spot, or zero. `mark_for` gets what is replaced.
void replace(std::string& text, const std::function<std::size_t(TextCursor)>& length_at,
             const std::function<std::string(Text)>& mark_for);

}  // namespace clrig::masking
