#include "harness/util/words.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace clrig {
namespace {

// The edit distance between two words, ignoring case. Swapping two neighbouring letters is one edit.
std::size_t distance(std::string_view from, std::string_view to) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(from[i - 1])) ==
           std::tolower(static_cast<unsigned char>(to[j - 1]));
  };
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      auto& cell = edits[i][j];
      cell = i + j;
      if (i == 0 || j == 0) continue;
      cell = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) cell = std::min(cell, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[from.size()][to.size()];
}

std::string quoted_word(const std::string& word, Quoting quoting) {
  const auto is_safe = [](char letter) {
    return is_ascii_alphanumeric(letter) ||
           std::string_view("+,-./:=_").find(letter) != std::string_view::npos;
  };
  const auto is_shown = [](char byte) { return byte >= ' ' && byte <= '~'; };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  if (quoting == Quoting::posix || std::ranges::all_of(word, is_shown))
    return '\'' + join(split(word, '\''), R"('\'')") + '\'';
  std::string text = "$'";
  for (const char byte : word) {
    const auto octal = [&](unsigned shift) {
      return static_cast<char>('0' + ((static_cast<unsigned char>(byte) >> shift) & 7U));
    };
    const bool bare = is_shown(byte) && byte != '\'' && byte != '\\';
    text += bare ? std::string{byte} : std::string{'\\', octal(6), octal(3), octal(0)};
  }
  return text + '\'';
}

}  // namespace

std::optional<Seconds> parse_duration(std::string_view text) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
      {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
  constexpr double year = 365.0 * 24 * 3600;
  for (const auto& [unit, seconds] : units) {
    if (!text.ends_with(unit)) continue;
    const auto number = parse_number<double>(text.substr(0, text.size() - unit.size()));
    if (number && *number >= 0 && *number * seconds <= year) return Seconds(*number * seconds);
  }
  return std::nullopt;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const auto& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

std::string quoted_words(const std::vector<std::string>& words, Quoting quoting) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + quoted_word(word, quoting);
  return line;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  std::vector<std::string> near = known;
  std::erase_if(near, [&](const auto& other) {
    // The distance takes the product of the lengths in memory.
    constexpr std::size_t longest = 200;
    return std::max(word.size(), other.size()) > longest ||
           2 * distance(word, other) > std::max(word.size(), other.size());
  });
  if (near.empty()) return "expected one of: " + join(known);
  return "did you mean \"" +
         std::ranges::min(near, {}, [&](const auto& other) { return distance(word, other); }) + "\"?";
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (true) {
    const auto end = text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

}  // namespace clrig
