// Checks TOML text before parsing, for input that toml++ would crash on or explain badly.
#pragma once

#include <string>
#include <string_view>

namespace clrig {

// Returns the text with the Unicode spaces outside its strings and comments made plain. Throws UsageError,
// which begins with `file` and the line, for any other character there that is not ASCII, and for deep
// nesting.
std::string precheck_toml(std::string_view text, const std::string& file);

// Advice for a line that the parser refused, or an empty string.
std::string_view toml_advice(std::string_view line);

}  // namespace clrig
