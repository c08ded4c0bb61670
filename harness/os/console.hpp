// The terminal that clrig was started from, if any.
#pragma once

#include <optional>
#include <string>

namespace clrig {

// On Windows, has the console show UTF-8 until this process exits, and standard error be unbuffered in a file
// too.
void prepare_output();
// Absent unless standard error is a terminal. Zero if its width is unknown.
std::optional<std::size_t> terminal_columns();
// These two are Linux only.
bool is_input_terminal();
// Waits for a line on standard input. Throws Interrupted.
std::string read_typed_line();

}  // namespace clrig
