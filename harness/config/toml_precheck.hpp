// A look at TOML text before the parser has it, for what the parser would crash on or explain badly.
#pragma once

#include <string>
#include <string_view>

namespace clrig {

// Returns the text with the Unicode spaces outside its strings and comments made plain. Throws UsageError,
// which begins with `file` and the line, for any other character there that is not ASCII, and for deep
// nesting.
std::string precheck_toml(std::string_view text, const std::string& file);

// For a line that the parser has refused: what its author may have meant, or nothing.
std::string_view toml_advice(std::string_view line);

}  // namespace clrig
