// Parses the values of flags that several subcommands have. All of these throw UsageError.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

using Flag = std::optional<std::string>;

double margin_percent_of(const Flag& margin);
// The percentage must be above 0 and under 100.
std::optional<double> percent_of(const Flag& text, const char* flag);
// Takes a number of seconds, or a number and a unit.
std::optional<Seconds> budget_of(const Flag& budget);
// The value of --hang-after, or its default.
Seconds hang_limit_of(const Flag& hang_after);

CompareOptions compare_options_of(const Flag& margin, const Flag& expect);

}  // namespace clrig
