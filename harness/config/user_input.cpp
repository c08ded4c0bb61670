#include "harness/config/user_input.hpp"

#include "harness/util/words.hpp"

namespace clrig {

std::optional<double> typed_number(std::string_view text) {
  const std::string plain = normalize_spaces(text);
  return parse_number<double>(plain.starts_with('+') && !plain.starts_with("+-") ? plain.substr(1) : plain);
}

bool looks_like_thousands(std::string_view text) {
  const auto number = typed_number(text);
  return number >= 1 && number < 1000 && normalize_spaces(text).ends_with(".000");
}

std::string_view number_advice(std::string_view text) {
  const std::string plain = normalize_spaces(text);
  if (looks_like_thousands(plain)) return "; that may be thousands, so write it without the point";
  const bool numeral = plain.find_first_of("0123456789") < 2;
  if (numeral && plain.find_first_of(", '") != std::string::npos)
    return "; write it with a decimal point and no commas or spaces, as 0.5 or 1000";
  return {};
}

}  // namespace clrig
