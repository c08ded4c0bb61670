#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/util/words.hpp"

namespace clrig {

struct Utf8Character {
  char32_t code = 0;
  std::size_t length = 1;
};
// Decodes the front of a text that is not empty. A byte that is not valid UTF-8 gives code 0.
Utf8Character first_character(std::string_view text);
constexpr bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}

// Valid UTF-8 that cannot steer a terminal or break XML: other bytes and control characters, except those in
// `keep`, are written as \xNN.
std::string printable(std::string_view text, std::string_view keep = "");

std::string_view trim(std::string_view text);
// With no-break spaces as plain ones, and no space around it.
std::string normalize_spaces(std::string_view text);
// The same in lower case, as clrig's own words are compared.
std::string folded(std::string_view text);

// Four significant digits, never in exponent form.
std::string figure(double value);
// Of an upper bound, so rounded up to two significant digits: "4.6%".
std::string percent_text(double fraction);
// "45 s", "3 min 20 s", "2 h 05 min".
std::string duration_text(Seconds duration);
// "1 trial", "2 trials".
std::string counted(std::size_t count, std::string_view noun);

// Sixteen hexadecimal digits that are the same for the same text on every host and in every release.
std::string stable_hash(std::string_view text);

// Adds a line unless it is there.
void add_once(std::vector<std::string>& lines, std::string line);

// The present, as 2026-01-05T09:30:00Z.
std::string timestamp();

// The names of some things, for suggestion().
std::vector<std::string> names_in(const auto& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const auto& thing : things) names.emplace_back(thing.name);
  return names;
}

}  // namespace clrig
