#include "harness/cli/flags.hpp"

#include "harness/config/user_input.hpp"
#include "harness/plan/validate.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

double percentage(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  return typed_number(text).value_or(-1);
}

[[noreturn]] void reject_flag(const std::string& takes, const std::string& text) {
  throw UsageError(takes + ", not \"" + text + '"' + std::string(number_advice(text)));
}

}  // namespace

double margin_percent_of(const Flag& margin) {
  if (!margin) return default_margin_percent;
  if (const double percent = percentage(*margin); percent >= 0 && percent < 100) return percent;
  reject_flag("--margin takes a percentage from 0 to under 100", *margin);
}

std::optional<double> percent_of(const Flag& text, const char* flag) {
  if (!text) return std::nullopt;
  if (const double percent = percentage(*text); percent >= 1e-6 && percent < 100) return percent;
  reject_flag(std::string(flag) + " takes a percentage above 0 and under 100", *text);
}

std::optional<Seconds> budget_of(const Flag& budget) {
  if (!budget) return std::nullopt;
  for (const char* unit : {"", "s"}) {
    if (const auto time = parse_duration(folded(*budget) + unit)) return time;
  }
  reject_flag("--budget takes a time such as 90s, 10m or 2h", *budget);
}

Seconds hang_limit_of(const Flag& hang_after) {
  return Seconds(hang_after_of({.hang_after = from_flag(hang_after, "--hang-after")})
                     .value_or(default_hang_after.count()));
}

CompareOptions compare_options_of(const Flag& margin, const Flag& expect) {
  return {.margin_percent = margin_percent_of(margin), .expectations = read_expectations(expect)};
}

}  // namespace clrig
