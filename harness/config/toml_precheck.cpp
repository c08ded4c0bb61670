#include "harness/config/toml_precheck.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/config/text_file.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// No file of clrig's needs over four. toml++ 3.3 overflows its stack on a key of many parts.
constexpr int deepest_toml = 16;

constexpr std::string_view quote_advice = R"(a typographic quote does not begin or end text; use " or ')";

bool is_among(wchar_t letter, std::wstring_view letters) {
  return letters.find(letter) != std::wstring_view::npos;
}

// No-break and zero-width spaces, and the like.
bool is_odd_space(wchar_t letter) {
  return (letter >= 0x2000 && letter <= 0x200b) || is_among(letter, L"\u00a0\u202f\u205f\u2060\u3000\ufeff");
}

bool is_smart_quote(wchar_t letter) {
  return (letter >= 0x2018 && letter <= 0x201f) || is_among(letter, L"\u00ab\u00bb");
}

class TomlPrecheck {
 public:
  TomlPrecheck(std::wstring& text, const std::string& file) : text_(&text), file_(&file) {}

  void run() {
    while (at_ < text_->size()) {
      const wchar_t letter = (*text_)[at_];
      if (letter == L'"' || letter == L'\'') {
        skip_string(letter);
      } else if (letter == L'#') {
        for (; at_ < text_->size() && (*text_)[at_] != L'\n'; ++at_) check_line_end();
      } else {
        check_line_end();
        check_nesting(letter);
        if (letter > 0x7f) make_plain(letter);
        ++at_;
      }
    }
  }

 private:
  [[nodiscard]] std::wstring_view rest() const { return std::wstring_view(*text_).substr(at_); }

  [[noreturn]] void refuse(std::string_view cause) const {
    const auto before = std::wstring_view(*text_).substr(0, at_);
    throw UsageError(fmt::format("{}:{}: {}", *file_, 1 + std::ranges::count(before, L'\n'), cause));
  }

  // One that does not end is the parser's to report.
  void skip_string(wchar_t quote) {
    const std::wstring three(3, quote);
    const bool many_lines = rest().starts_with(three);
    const std::wstring mark = many_lines ? three : three.substr(2);
    for (at_ += mark.size(); at_ < text_->size() && !rest().starts_with(mark); ++at_) {
      if (!many_lines && rest()[0] == L'\n') return;
      if (quote == L'"' && rest()[0] == L'\\') ++at_;
    }
    at_ += mark.size();
    // Up to two more are the string's own last characters.
    for (int more = 0; many_lines && more < 2 && at_ < text_->size() && rest()[0] == quote; ++more) ++at_;
  }

  // An editor shows a new line after these, but a comment would swallow it.
  void check_line_end() const {
    if (is_among(rest()[0], L"\r\x85\u2028\u2029") && !rest().starts_with(L"\r\n")) {
      refuse(fmt::format("a line ends in U+{:04X}; save the file with LF or CRLF line ends",
                         static_cast<unsigned>(rest()[0])));
    }
  }

  void check_nesting(wchar_t letter) {
    if (is_among(letter, L"[{") && ++brackets_ > deepest_toml)
      refuse(fmt::format("lists and tables are nested over the limit of {} deep", deepest_toml));
    if (is_among(letter, L"]}")) brackets_ = std::max(brackets_ - 1, 0);
    if (is_among(letter, L"=,\n")) dots_ = 0;
    if (letter == L'.' && ++dots_ >= deepest_toml)
      refuse(fmt::format("a dotted key is over the limit of {} parts", deepest_toml));
  }

  void make_plain(wchar_t letter) {
    if (is_smart_quote(letter)) refuse(quote_advice);
    if (!is_odd_space(letter)) {
      refuse(fmt::format(R"("{}" (U+{:04X}) may stand only in quotes or in a comment)",
                         to_utf8(rest().substr(0, 1)), static_cast<unsigned>(letter)));
    }
    (*text_)[at_] = L' ';
  }

  std::wstring* text_;
  const std::string* file_;
  std::size_t at_ = 0;
  int brackets_ = 0;
  int dots_ = 0;
};

}  // namespace

void precheck_toml(std::wstring& text, const std::string& file) {
  TomlPrecheck(text, file).run();
}

std::string_view toml_advice(std::wstring_view line) {
  if (std::ranges::any_of(line, is_smart_quote)) return quote_advice;
  const auto equals = line.find(L'=');
  const auto first = line.find_first_not_of(L"= \t", equals);
  if (first == std::wstring_view::npos) return {};
  const std::wstring_view value = line.substr(first, line.find(L'#', first) - first);
  if (value.starts_with(L'"') && is_among(L'\\', value))
    return R"(in "..." a backslash begins an escape, and in '...' it does not)";
  if (is_among(L',', value) && value.find_first_not_of(L"+-0123456789.,; \t\r") == std::wstring_view::npos)
    return "write a number with a decimal point and no commas, as 0.5 or 1000, and a list as [1, 2]";
  if ((value[0] >= L'a' && value[0] <= L'z') || (value[0] >= L'A' && value[0] <= L'Z'))
    return "text goes in quotes, and true and false are in lower case";
  return {};
}

}  // namespace clrig
