// A look at TOML text before the parser has it, for what the parser would crash on or explain badly.
#pragma once

#include <string>
#include <string_view>

namespace clrig {

// Outside strings and comments, makes no-break spaces and their kin plain ones. Throws UsageError, which
// begins with `file` and the line, for any other character there that is not ASCII, and for deep nesting.
void precheck_toml(std::wstring& text, const std::string& file);

// For a line that the parser has refused: what its author may have meant, or nothing.
std::string_view toml_advice(std::wstring_view line);

}  // namespace clrig
