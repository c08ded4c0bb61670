// Parses, splits, joins and quotes words, and suggests corrections. None of it needs fmt, so the OpenCL layer
// can link it.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/util/clock.hpp"
#include "harness/util/containers.hpp"

namespace clrig {

// Absent unless all of the text is one finite number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// A control character that terminals have no use for, such as NUL.
constexpr bool is_binary_byte(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1b';
}

constexpr bool is_ascii_alphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

// Parses a number and a unit: us, ms, s, m or h.
std::optional<Seconds> parse_duration(std::string_view text);

// Keeps empty pieces.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

// Changes only ASCII letters, whatever locale a driver has set.
std::string lower_case(std::string_view text);

// `ascii` writes a word with other bytes as $'...', for a page that could not show them.
enum class Quoting : std::uint8_t { posix, ascii };
// Joins words into a line that a shell reads back as the same words.
std::string quoted_words(const std::vector<std::string>& words, Quoting quoting = Quoting::posix);

// The end of a message about an unknown word: `did you mean "x"?`, or the list if nothing is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace clrig
