// Numbers as the user's program prints them. It keeps the user's locale, so it may write 1,5 for 1.5.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/protocol/command.hpp"

namespace clrig::command {

struct PrintedNumber {
  // What a pattern's group took.
  std::string text;
  // The text extended over the digits, points and commas that it touches in its line.
  std::string whole;
  // Whether `whole` has only commas and the ends of its line beside it, as a column of CSV has.
  bool in_columns = false;
};

// `part` lies in `line`.
PrintedNumber number_at(std::string_view line, std::string_view part);

// Absent if the text is not a finite number. An ambiguous number is not the driver's fault, so that throws
// std::runtime_error.
std::optional<double> value_of(const PrintedNumber& printed, const std::string& pattern,
                               const Command& command);

}  // namespace clrig::command
