// The ways in which people type one word or one number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/util/text.hpp"

namespace clrig {

// Also with spaces around it or a plus sign.
std::optional<double> typed_number(std::string_view text);

// "2.000", which is two to some and two thousand to others.
bool looks_like_thousands(std::string_view text);

// The end of a message about text that was refused as a number: "; write ...", or nothing.
std::string_view number_advice(std::string_view text);

}  // namespace clrig
