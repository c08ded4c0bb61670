#include "benchmarks/workloads/command/number_parsing.hpp"

#include <fmt/format.h>
#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <stdexcept>

#include "harness/os/system.hpp"
#include "harness/util/pattern.hpp"
#include "harness/util/words.hpp"

namespace clrig::command {
namespace {

bool is_decimal_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool has_decimal_comma(const Command& command) {
  for (const char* variable : {"LC_ALL", "LC_NUMERIC", "LANG"}) {
    const std::string name = command.env.contains(variable) ? command.env.at(variable)
                                                            : environment_variable(variable).value_or("");
    if (name.empty()) continue;
    locale_t locale = ::newlocale(LC_NUMERIC_MASK, name.c_str(), nullptr);
    if (locale == nullptr) return false;
    const bool comma = ::nl_langinfo_l(RADIXCHAR, locale)[0] == ',';
    ::freelocale(locale);
    return comma;
  }
  return false;
}

// 1,5 and 1.234,5.
bool fits_decimal_comma(const std::string& text) {
  static const Pattern form(R"(^(-?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?)$)");
  return form.find_in(text).has_value();
}

// 1,234 and 1,234.5.
bool fits_grouping_commas(const std::string& text) {
  static const Pattern form(R"(^(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)$)");
  return form.find_in(text).has_value();
}

[[noreturn]] void refuse_ambiguous(const std::string& ambiguity) {
  throw std::runtime_error(
      ambiguity +
      R"(; have the program print plain numbers, as most do with env = {LC_ALL = "C"} or --with env=LC_ALL=C)");
}

}  // namespace

PrintedNumber number_at(std::string_view line, std::string_view part) {
  // A point or a comma belongs to a number only between digits.
  const auto belongs = [&](std::size_t i) {
    return is_decimal_digit(line[i]) || ((line[i] == '.' || line[i] == ',') && i > 0 && i + 1 < line.size() &&
                                         is_decimal_digit(line[i - 1]) && is_decimal_digit(line[i + 1]));
  };
  auto begin = static_cast<std::size_t>(part.data() - line.data());
  std::size_t end = begin + part.size();
  while (begin > 0 && belongs(begin - 1)) --begin;
  while (end < line.size() && belongs(end)) ++end;
  return {std::string(part), std::string(line.substr(begin, end - begin)),
          (begin == 0 || line[begin - 1] == ',') && (end == line.size() || line[end] == ',')};
}

std::optional<double> value_of(const PrintedNumber& printed, const std::string& pattern,
                               const Command& command) {
  const auto plain = [](std::string text) {
    // As C and Fortran print them.
    std::erase(text, ' ');
    if (text.starts_with('+')) text.erase(0, 1);
    std::ranges::replace(text, 'D', 'E');
    return text;
  };
  std::string text = plain(printed.text);
  if (text.find(',') == std::string::npos) {
    if (printed.whole != printed.text && fits_decimal_comma(plain(printed.whole)) &&
        has_decimal_comma(command)) {
      refuse_ambiguous(
          fmt::format(R"(the pattern takes "{:.80}" from "{:.80}", which is one number in this locale)",
                      printed.text, printed.whole));
    }
    const bool is_meant = printed.in_columns || pattern.find(",(") != std::string::npos ||
                          pattern.find("),") != std::string::npos;
    if (!is_meant && fits_grouping_commas(plain(printed.whole))) {
      refuse_ambiguous(fmt::format(R"(the pattern takes "{:.80}" from "{:.80}", which may be one number)",
                                   printed.text, printed.whole));
    }
    return parse_number<double>(text);
  }
  const bool decimal = fits_decimal_comma(text);
  const bool grouping = fits_grouping_commas(text);
  if (decimal && grouping)
    refuse_ambiguous(fmt::format(R"(the comma in "{}" may mark decimals or thousands)", printed.text));
  if (!decimal && !grouping) return std::nullopt;
  std::erase(text, decimal ? '.' : ',');
  std::ranges::replace(text, ',', '.');
  return parse_number<double>(text);
}

}  // namespace clrig::command
