#include "harness/util/wildcards.hpp"

#include <cctype>
#include <cwctype>
#include <optional>
#include <string>
#include <tuple>

namespace clrig {
namespace {

unsigned char take_literal(std::string_view& pattern) {
  if (pattern.starts_with('\\') && pattern.size() > 1) pattern.remove_prefix(1);
  const auto letter = static_cast<unsigned char>(pattern[0]);
  pattern.remove_prefix(1);
  return letter;
}

// `pattern` begins after the opening bracket. Absent if there is no closing one.
std::optional<bool> take_set(std::string_view& pattern, unsigned char letter) {
  std::string_view rest = pattern;
  const bool is_negated = rest.starts_with('!') || rest.starts_with('^');
  rest.remove_prefix(is_negated ? 1 : 0);
  bool found = false;
  for (bool is_first = true; !rest.empty() && (is_first || rest[0] != ']'); is_first = false) {
    if (const auto end = rest.find(":]", 2); rest.starts_with("[:") && end != std::string_view::npos) {
      const auto kind = std::wctype(std::string(rest.substr(2, end - 2)).c_str());
      found = found || (letter < 0x80 && std::iswctype(letter, kind) != 0);
      rest.remove_prefix(end + 2);
      continue;
    }
    const unsigned char low = take_literal(rest);
    const bool is_range = rest.size() > 1 && rest[0] == '-' && rest[1] != ']';
    rest.remove_prefix(is_range ? 1 : 0);
    const unsigned char high = is_range ? take_literal(rest) : low;
    found = found || (low <= letter && letter <= high);
  }
  if (rest.empty()) return std::nullopt;
  pattern = rest.substr(1);
  return found != is_negated;
}

// Removes the pattern's first element, which is not a star, and returns whether it matches.
bool take_match(std::string_view& pattern, char given, WildcardRules rules) {
  if (pattern.empty() || pattern == "\\") return false;
  const auto letter = static_cast<unsigned char>(given);
  const char first = pattern[0];
  const unsigned char literal = take_literal(pattern);
  const bool is_separator = rules.is_path && given == '/';
  if (first == '?') return !is_separator;
  if (const auto in_set = first == '[' ? take_set(pattern, letter) : std::nullopt)
    return *in_set && !is_separator;
  return rules.ignores_case ? std::tolower(literal) == std::tolower(letter) : literal == letter;
}

}  // namespace

bool matches_wildcards(std::string_view pattern, std::string_view text, WildcardRules rules) {
  // Where to go on from if what follows the latest star does not match here.
  std::optional<std::pair<std::string_view, std::string_view>> retry;
  while (!text.empty() || pattern.starts_with('*')) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      retry = {pattern, text};
    } else if (take_match(pattern, text[0], rules)) {
      text.remove_prefix(1);
    } else if (retry && !(rules.is_path && retry->second.starts_with('/'))) {
      retry->second.remove_prefix(1);
      std::tie(pattern, text) = *retry;
    } else {
      return false;
    }
  }
  return pattern.empty();
}

}  // namespace clrig
