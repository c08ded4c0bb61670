#include "harness/config/toml_precheck.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

using namespace std::string_view_literals;

// No file of clrig's needs more than four levels. toml++ 3.3 overflows its stack on a key of many parts.
constexpr int deepest_toml = 16;

constexpr std::string_view quote_advice = R"(a typographic quote does not begin or end text; use " or ')";

// No-break and zero-width spaces, and the like.
bool is_odd_space(char32_t code) {
  return (code >= 0x2000 && code <= 0x200b) || code == 0xa0 || code == 0x202f || code == 0x205f ||
         code == 0x2060 || code == 0x3000 || code == 0xfeff;
}

bool is_smart_quote(char32_t code) {
  return (code >= 0x2018 && code <= 0x201f) || code == 0xab || code == 0xbb;
}

class TomlPrecheck {
 public:
  TomlPrecheck(std::string_view text, const std::string& file) : text_(text), file_(&file) {}

  std::string run() {
    std::string plain;
    while (at_ < text_.size()) {
      const std::size_t start = at_;
      const char letter = text_[at_];
      if (letter == '"' || letter == '\'') {
        skip_string(letter);
      } else if (letter == '#') {
        for (; at_ < text_.size() && text_[at_] != '\n'; ++at_) check_line_end();
      } else {
        check_line_end();
        check_nesting(letter);
        skip_character();
      }
      plain += static_cast<unsigned char>(letter) > 0x7f ? " " : text_.substr(start, at_ - start);
    }
    return plain;
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw UsageError("{}:{}: {}", *file_, 1 + std::ranges::count(text_.substr(0, at_), '\n'), cause);
  }

  // A string that does not end is left for the parser to report.
  void skip_string(char quote) {
    const std::string three(3, quote);
    const bool many_lines = rest().starts_with(three);
    const std::string mark = many_lines ? three : three.substr(2);
    for (at_ += mark.size(); at_ < text_.size() && !rest().starts_with(mark); ++at_) {
      if (!many_lines && rest()[0] == '\n') return;
      if (quote == '"' && rest()[0] == '\\') ++at_;
    }
    at_ += mark.size();
    // Up to two more quotes are the string's own last characters.
    for (int more = 0; many_lines && more < 2 && at_ < text_.size() && rest()[0] == quote; ++more) ++at_;
  }

  // An editor shows a new line after these characters, but a TOML comment would continue into that line.
  void check_line_end() const {
    const unsigned code = first_character(rest()).code;
    if ((code == '\r' && !rest().starts_with("\r\n")) || code == 0x85 || code == 0x2028 || code == 0x2029)
      refuse(fmt::format("a line ends in U+{:04X}; save the file with LF or CRLF line ends", code));
  }

  void check_nesting(char letter) {
    if (contains("[{"sv, letter) && ++brackets_ > deepest_toml)
      refuse(fmt::format("lists and tables are nested over the limit of {} deep", deepest_toml));
    if (contains("]}"sv, letter)) brackets_ = std::max(brackets_ - 1, 0);
    if (contains("=,\n"sv, letter)) dots_ = 0;
    if (letter == '.' && ++dots_ >= deepest_toml)
      refuse(fmt::format("a dotted key is over the limit of {} parts", deepest_toml));
  }

  // Outside strings and comments, the only characters allowed beyond ASCII are spaces.
  void skip_character() {
    const auto [code, length] = first_character(rest());
    if (is_smart_quote(code)) refuse(quote_advice);
    if (static_cast<unsigned char>(text_[at_]) > 0x7f && !is_odd_space(code)) {
      refuse(fmt::format(R"("{}" (U+{:04X}) is allowed only in quotes or in a comment)",
                         rest().substr(0, length), static_cast<unsigned>(code)));
    }
    at_ += length;
  }

  std::string_view text_;
  const std::string* file_;
  std::size_t at_ = 0;
  int brackets_ = 0;
  int dots_ = 0;
};

}  // namespace

std::string precheck_toml(std::string_view text, const std::string& file) {
  return TomlPrecheck(text, file).run();
}

std::string_view toml_advice(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_smart_quote(first_character(line.substr(at)).code)) return quote_advice;
  }
  const auto equals = line.find('=');
  const auto first = line.find_first_not_of("= \t", equals);
  if (first == std::string_view::npos) return {};
  const std::string_view value = line.substr(first, line.find('#', first) - first);
  if (value.starts_with('"') && contains(value, '\\'))
    return R"(in "..." a backslash begins an escape, and in '...' it does not)";
  if (contains(value, ',') && value.find_first_not_of("+-0123456789.,; \t\r") == std::string_view::npos)
    return "write a number with a decimal point and no commas, as 0.5 or 1000, and a list as [1, 2]";
  if ((value[0] >= 'a' && value[0] <= 'z') || (value[0] >= 'A' && value[0] <= 'Z'))
    return "text goes in quotes, and true and false are in lower case";
  return {};
}

}  // namespace clrig
