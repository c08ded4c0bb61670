// Parses numbers as people type them, and explains those that are ambiguous.
#pragma once

#include <optional>
#include <string_view>

#include "harness/util/text.hpp"

namespace clrig {

// Accepts surrounding spaces and a plus sign.
std::optional<double> typed_number(std::string_view text);

// Whether the text is like "2.000", which means two in some locales and two thousand in others.
bool looks_like_thousands(std::string_view text);

// The end of a message about text that was refused as a number: "; write ...", or nothing.
std::string_view number_advice(std::string_view text);

}  // namespace clrig
